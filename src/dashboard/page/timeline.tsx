import type { JSX } from "preact";
import { duration } from "../../client/format.js";
import type { OverviewTask } from "../../wire/resources.js";
import { titleOf } from "./parts.js";

const LANES = 12;
// Tasks from before a pause this long would squeeze the recent ones to nothing.
const PAUSE_MS = 30 * 60_000;

/** The latest stretch of work, oldest first. Running tasks get a lane before waiting and ended ones. */
function latest(tasks: OverviewTask[], now: number): OverviewTask[] {
  const isRunning = ({ startedAt, endedAt }: OverviewTask): number =>
    Number(startedAt !== undefined && endedAt === undefined);
  const shown: OverviewTask[] = [];
  for (const task of tasks.toSorted((a, b) => isRunning(b) - isRunning(a)).slice(0, LANES)) {
    const start = Math.min(...shown.map(({ createdAt }) => createdAt));
    if (shown.length === 0 || (task.endedAt ?? now) > start - PAUSE_MS) shown.push(task);
  }
  return shown.sort((a, b) => a.seq - b.seq);
}

export function Timeline({ tasks, now }: { tasks: OverviewTask[]; now: number }): JSX.Element {
  const shown = latest(tasks, now);
  const start = Math.min(...shown.map(({ createdAt }) => createdAt));
  const end = Math.max(start + 1, ...shown.map(({ endedAt }) => endedAt ?? now));
  const x = (at: number): number => (Math.max(0, at - start) / (end - start)) * 100;
  const y = (task: OverviewTask): string => `${((shown.indexOf(task) + 0.5) / shown.length) * 100}%`;
  const span = (from: number, to: number): Record<string, string> => ({
    left: `${x(from)}%`,
    width: `${Math.max(0, x(to) - x(from))}%`,
  });
  const awaitedBy = (task: OverviewTask): OverviewTask[] =>
    shown.filter(({ id }) => task.after?.includes(id) || id === task.resumedFrom);

  return (
    <section class="card stack" aria-label="Timeline">
      <h2>Timeline</h2>
      <div class="lanes">
        {shown.map((task) => {
          const until = task.endedAt ?? now;
          const awaited = awaitedBy(task).map(titleOf).join(", ");
          const label = `${titleOf(task)}: ${task.status}${awaited && `, after ${awaited}`}`;
          return (
            <a
              key={task.id}
              class={`lane ${task.status}`}
              href={`#${task.id}`}
              title={label}
              aria-label={label}
            >
              <span class="clip">{titleOf(task)}</span>
              <span class="track">
                <span class="waited" style={span(task.createdAt, task.startedAt ?? until)} />
                {task.startedAt !== undefined && <span style={span(task.startedAt, until)} />}
              </span>
            </a>
          );
        })}
        <svg class="links" aria-hidden="true">
          {shown.flatMap((task) =>
            awaitedBy(task).map((other) => {
              const at = `${x(other.endedAt ?? now)}%`;
              return <line key={task.id + other.id} x1={at} y1={y(other)} x2={at} y2={y(task)} />;
            }),
          )}
        </svg>
      </div>
      <p class="axis soft">
        <span>{new Date(start).toLocaleTimeString()}</span>
        <span class="clip">dotted: waiting</span>
        <span>+{duration(end - start)}</span>
      </p>
    </section>
  );
}
