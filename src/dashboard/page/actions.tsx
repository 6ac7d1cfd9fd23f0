import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { OverviewTask } from "../../wire/resources.js";
import { call, useAction } from "./daemon.js";
import { Outcome } from "./parts.js";

export function Actions({ task }: { task: OverviewTask }): JSX.Element | null {
  const { act, isBusy, outcome } = useAction();
  const [message, setMessage] = useState("");
  const [interrupt, setInterrupt] = useState(false);
  const [hasConflicts, setHasConflicts] = useState(false);
  const task_id = task.id;

  const steer = (event: Event): void => {
    event.preventDefault();
    act(async () => {
      await call("steer_task", { task_id, message, interrupt });
      setMessage("");
      return "Accepted; the log shows when it is delivered.";
    });
  };
  const merge = (on_conflict: string): void => {
    const force = task.status !== "completed" && !task.continued;
    if (force && !confirm(`This task is ${task.status}, so its work may be unfinished. Merge it anyway?`))
      return;
    act(async () => {
      const {
        merged,
        files = [],
        conflicts = [],
        task_id: resolver,
        note = "",
      } = await call("merge_task", { task_id, on_conflict, force });
      setHasConflicts(!merged && !resolver);
      if (resolver) location.hash = resolver;
      else if (!merged) throw new Error(`No file was changed. Conflicts: ${conflicts.join(", ")}`);
      return `Merged ${files.length} ${files.length === 1 ? "file" : "files"}, uncommitted. ${note}`;
    });
  };

  if (task.endedAt !== undefined && !task.unmerged) return <Outcome outcome={outcome} />;
  return (
    <div class="stack">
      {task.endedAt === undefined ? (
        <form class="bar" onSubmit={steer}>
          <input
            aria-label="Message to the subagent"
            placeholder="Message to the subagent"
            value={message}
            onInput={(event) => setMessage(event.currentTarget.value)}
          />
          <label>
            <input type="checkbox" checked={interrupt} onChange={() => setInterrupt(!interrupt)} /> interrupt
          </label>
          <button disabled={isBusy || !message.trim()}>Steer</button>
          <button
            type="button"
            class="danger"
            disabled={isBusy}
            onClick={() => act(async () => void (await call("stop_task", { task_id })))}
          >
            Stop
          </button>
        </form>
      ) : (
        <div class="bar">
          <button class="primary" disabled={isBusy} onClick={() => merge("refuse")}>
            Merge
          </button>
          {hasConflicts && (
            <button disabled={isBusy} onClick={() => merge("resolve")}>
              Have the subagent resolve it
            </button>
          )}
        </div>
      )}
      <Outcome outcome={outcome} />
    </div>
  );
}
