import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { dollars } from "../../client/format.js";
import type { OverviewTask } from "../../wire/resources.js";
import { call, useLoaded } from "./daemon.js";
import { TaskRow } from "./parts.js";
import { RequestForm } from "./request.js";

interface ListProps {
  tasks: OverviewTask[];
  selected?: string;
  now: number;
}

const FIRST_ROWS = 25;
const MORE_ROWS = 200;

/** Lower is more urgent; undefined needs nobody. */
function urgencyOf({ status, unmerged, continued }: OverviewTask): number | undefined {
  if (status === "needs_input") return 0;
  if (continued) return undefined;
  if (status === "blocked" || status === "interrupted") return 1;
  return unmerged && status !== "running" && status !== "queued" ? 2 : undefined;
}

export function Attention({ tasks, selected, now }: ListProps): JSX.Element | null {
  const urgent = tasks
    .filter((task) => urgencyOf(task) !== undefined)
    .sort((a, b) => (urgencyOf(a) ?? 0) - (urgencyOf(b) ?? 0));
  if (urgent.length === 0) return null;
  return (
    <section class="card attention stack" aria-label="Needs you">
      <h2>
        Needs you <span class="soft">{urgent.length}</span>
      </h2>
      <Rows tasks={urgent} selected={selected} now={now} first={6} withRequests />
    </section>
  );
}

export function Projects({ tasks, selected, now }: ListProps): JSX.Element {
  const projects = new Map<string, OverviewTask[]>();
  const unfinishedFirst = tasks.toSorted(
    (a, b) => Number(a.endedAt !== undefined) - Number(b.endedAt !== undefined),
  );
  for (const task of unfinishedFirst) {
    if (!projects.has(task.project)) projects.set(task.project, []);
    projects.get(task.project)?.push(task);
  }
  return (
    <>
      {[...projects].map(([project, own]) => (
        <section key={project} class="card stack" aria-label={project}>
          <div class="bar">
            <h2 class="grow clip" title={project}>
              {project.split(/[\\/]/).at(-1) || project}
            </h2>
            <span class="soft figures">
              {own.length} {own.length === 1 ? "task" : "tasks"} ·{" "}
              {dollars(own.reduce((sum, { costUsd = 0 }) => sum + costUsd, 0))}
            </span>
          </div>
          <Rows tasks={own} selected={selected} now={now} first={FIRST_ROWS} />
        </section>
      ))}
    </>
  );
}

type RowsProps = ListProps & { first: number; withRequests?: boolean };

function Rows({ tasks, selected, now, first, withRequests }: RowsProps): JSX.Element {
  const [shown, setShown] = useState(first);
  return (
    <>
      <ul class="rows">
        {tasks.slice(0, shown).map((task) => (
          <li key={task.id}>
            <TaskRow task={task} now={now} isSelected={task.id === selected} />
            {withRequests && task.status === "needs_input" && task.id !== selected && (
              <OpenRequest task={task} />
            )}
          </li>
        ))}
      </ul>
      {tasks.length > shown && (
        <button onClick={() => setShown(shown + MORE_ROWS)}>Show more ({tasks.length - shown} left)</button>
      )}
    </>
  );
}

function OpenRequest({ task }: { task: OverviewTask }): JSX.Element | null {
  const request = useLoaded(() => call("get_task_status", { task_id: task.id }), task.updatedAt).value
    ?.request;
  return request ? <RequestForm key={request.id} taskId={task.id} request={request} /> : null;
}
