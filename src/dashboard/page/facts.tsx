import { Fragment, type JSX } from "preact";
import type { ConversationView } from "../../api/conversation-view.js";
import type { TaskView } from "../../api/task-view.js";
import { duration, escapeControls } from "../format.js";
import { dateTime } from "./parts.js";

const PHASES = {
  waiting_ms: "waiting",
  preparing_ms: "preparing",
  model_ms: "the model",
  checks_ms: "checks",
};

export function Facts({ task, row }: { task: TaskView; row: ConversationView | undefined }): JSX.Element {
  const { time } = task;
  const facts = {
    Time:
      time &&
      Object.entries(PHASES)
        .map(([phase, name]) => `${name} ${duration(time[phase as keyof typeof PHASES])}`)
        .join(", "),
    After: row?.after?.join(", "),
    "Goes on at": task.resume_at && dateTime(task.resume_at),
    Task: task.task_id,
    Directory: task.working_directory,
    Branch: task.branch,
    Permission: task.permission?.replace("_", " "),
    Billing: task.billing?.replace("_", " "),
  };
  return <FactList facts={facts} />;
}

export function FactList({ facts }: { facts: Record<string, string | false | undefined> }): JSX.Element {
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([label, value]) =>
          value && (
            <Fragment key={label}>
              <dt>{label}</dt>
              <dd>{escapeControls(value)}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}
