import type { JSX } from "preact";
import type { Review } from "../../api/changes/review.js";
import type { ConversationView } from "../../api/conversation-view.js";
import type { TaskView } from "../../api/task-view.js";
import { factText } from "../../system/fact.js";
import { plural, someOf } from "../../system/text.js";
import { hasEnded } from "../format.js";
import { isLandable } from "./groups.js";
import { CANCELLED } from "./guards.js";
import { useAction, type Loaded } from "./hooks.js";
import { MergeButtons } from "./merge-buttons.js";
import { MessageBox } from "./message-box.js";
import { Button, Outcome } from "./parts.js";
import { resume } from "./resume.js";
import { ask, call, type Refused } from "./server.js";
import type { Feed } from "./use-feed.js";

async function undo({ task_id, undoes = 1, kind }: ConversationView): Promise<string> {
  if (
    undoes > 1 &&
    !kind &&
    !confirm(`It was merged together with ${plural(undoes - 1, "other task")}. Undo all of that?`)
  )
    return CANCELLED;
  const { undone, files = [], conflicts = [], warnings = [], note } = await call("undo_merge", { task_id });
  if (!undone) throw new Error(`${note?.cause} ${someOf(conflicts)}`);
  return `Took the merge back out of ${someOf(files) || "your files"}. ${warnings.map(factText).join(" ")}`;
}

/** The daemon says what would be lost, and that is a question of its own. */
async function discard(
  { name, tasks: members, unmerged }: ConversationView,
  { tasks }: Feed,
): Promise<string | void> {
  const task_ids = members.map(({ task_id }) => task_id);
  const waiting = tasks.filter(
    ({ after, times }) => !times.endedAt && after?.some((id) => task_ids.includes(id)),
  );
  const stranded =
    waiting.length > 0
      ? ` ${someOf(waiting.map((task) => task.name ?? task.task_id))} can then never start.`
      : "";
  const loss = unmerged ? "Its unmerged work is lost, with its record." : "Its record is removed.";
  if (!confirm(`Discard ${name}?\n\n${loss}${stranded}`)) return CANCELLED;
  const remove = (force: boolean): Promise<unknown> => call("stop_task", { task_ids, cleanup: true, force });
  const refusal = await remove(false).then(
    () => undefined,
    (error: Refused) => error,
  );
  const loses = refusal?.next.find((action) => action.loses)?.loses;
  if (refusal && !loses) throw refusal;
  const isAsked = (unmerged && loses === "work") || (stranded && loses === "dependents");
  if (refusal && !isAsked && !confirm(`${refusal.message}\n\nDiscard it all the same?`)) return CANCELLED;
  if (refusal) await remove(true);
  location.hash = "";
}

/** What can be done with a conversation, by its row in the report. */
export function Actions({
  row,
  feed,
  task,
  changes,
}: {
  row: ConversationView;
  feed: Feed;
  task: TaskView | undefined;
  changes: Loaded<Review | undefined>;
}): JSX.Element {
  const action = useAction();
  const { task_id, status, state, kind } = row;
  const isOver = hasEnded(status);
  const button = (
    label: string,
    work: () => Promise<string | void>,
    look?: "primary" | "danger",
  ): JSX.Element => (
    <Button key={label} kind={look} isOff={action.isBusy} onClick={() => action.act(work)}>
      {label}
    </Button>
  );
  const open = (started: { task_id: string } | undefined): void =>
    void (location.hash = started?.task_id ?? task_id);

  const correct = async (option: "setup" | "verify"): Promise<string | void> => {
    const now = task?.commands?.[option];
    // The tool reads a list that is written as JSON.
    const command = prompt(`The ${option} command:`, Array.isArray(now) ? JSON.stringify(now) : now);
    if (!command) return CANCELLED;
    const message = "Go on with the task.";
    open(
      await (option === "verify"
        ? call("verify_task", { task_id, verify: command })
        : call("send_instruction", { task_id, message, setup: command })),
    );
  };
  const landWithFix = async (): Promise<void> =>
    open(
      await call("land_tasks", {
        task_ids: [task_id],
        branch: row.held?.branch,

        on_failure: "fix",
      }),
    );
  // Work that is no longer on its branch, or a branch that has moved since its check.
  const again = row.unmerged ? undefined : row.next.find((next) => next.do === "land" && next.branch);
  const code = task?.task_id === task_id ? task.error?.code : undefined;
  return (
    <div class="stack">
      {!kind && <MessageBox row={row} action={action} />}
      <div class="bar">
        {isLandable(row) && <MergeButtons row={row} changes={changes} action={action} />}
        {status === "interrupted" &&
          !kind &&
          button("Resume", async () => open((await resume([task_id])).tasks[0]), "primary")}
        {isOver &&
          !kind &&
          task?.verification &&
          state !== "landed" &&
          button("Verify again", () => call("verify_task", { task_id }).then(open))}
        {code === "verify_failed" && button("Change the check", () => correct("verify"))}
        {code === "setup_failed" && button("Change the setup", () => correct("setup"))}
        {isOver &&
          row.held?.next?.some(({ fixes }) => fixes) &&
          button("Have it fixed, and land it", landWithFix)}
        {again &&
          button(again.tasks ? "Land it again" : "Check it again", () =>
            call("land_tasks", { task_ids: again.tasks, branch: again.branch }).then(open),
          )}
        {isOver && row.undoes && button("Undo the merge", () => undo(row))}
        {isOver &&
          (state === "failed" || state === "partial" || (state === "look" && !row.unmerged)) &&
          button("Dismiss", () =>
            ask("dismiss", { task_id }).then(() => "Dismissed. Its record and its work are kept."),
          )}
        {!isOver && button("Stop", async () => void (await call("stop_task", { task_id })), "danger")}
        {isOver && button("Discard", () => discard(row, feed), "danger")}
      </div>
      <Outcome outcome={action.outcome} />
    </div>
  );
}
