import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { escapeControls, patchLines } from "../../client/format.js";
import type { OverviewTask } from "../../wire/resources.js";
import { call, useLoaded } from "./daemon.js";
import { type Page, Paged } from "./paged.js";
import { Section } from "./parts.js";

const LISTED_FILES = 200;

const Patch = (patch: string): JSX.Element => (
  <pre class="patch" tabIndex={0} aria-label="Patch">
    {patchLines(patch).map(({ part, text }, index) => (
      <span key={index} class={part}>
        {escapeControls(text.replace(/\r$/, ""))}
      </span>
    ))}
  </pre>
);

export function Changes({ task }: { task: OverviewTask }): JSX.Element | null {
  // A running task's diff costs a snapshot, so it is taken on request and not at every log line.
  const [refreshes, setRefreshes] = useState(0);
  const { value: diff, problem } = useLoaded(
    () => call("get_task_diff", { task_id: task.id }),
    `${task.status} ${task.endedAt} ${refreshes}`,
  );
  const load = async (offset: number): Promise<Page> => {
    const { patch, next_offset } = await call("get_task_diff", { task_id: task.id, offset });
    return { text: patch, next: next_offset };
  };
  const files = diff?.files ?? [];
  if (task.startedAt === undefined) return null;
  return (
    <Section title="Changes">
      {files.length === 0 && <p class="soft">{problem ?? (diff ? "No file has changed." : "Loading…")}</p>}
      <ul class="files">
        {files.slice(0, LISTED_FILES).map(({ path, change, added, removed }) => (
          <li key={path}>
            <code>{escapeControls(path)}</code> <span class="soft">{change}</span>{" "}
            {added !== undefined && (
              <>
                <span class="added">+{added}</span> <span class="removed">−{removed}</span>
              </>
            )}
          </li>
        ))}
        {files.length > LISTED_FILES && <li class="soft">and {files.length - LISTED_FILES} more</li>}
      </ul>
      {diff?.patch && (
        <Paged
          key={diff.patch}
          first={{ text: diff.patch, next: diff.next_offset }}
          load={load}
          show={Patch}
        />
      )}
      {files.length > 0 && diff?.note && <p class="soft">{diff.note}</p>}
      {task.endedAt === undefined && (
        <div>
          <button onClick={() => setRefreshes(refreshes + 1)}>Refresh changes</button>
        </div>
      )}
    </Section>
  );
}
