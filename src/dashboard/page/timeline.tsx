import type { JSX } from "preact";
import type { TaskView } from "../../api/task-view.js";
import { plural } from "../../system/text.js";
import { escapeControls } from "../format.js";
import { dateTime } from "./parts.js";
import { useFeed, type Feed } from "./use-feed.js";

const MAX_LANES = 100;
const WINDOW_MS = 24 * 3600_000;

/** A conversation's tasks, oldest first. */
type Lane = [TaskView, ...TaskView[]];
const newestOf = (lane: Lane): TaskView => lane.at(-1) as TaskView;
const titleOf = (lane: Lane): string => escapeControls(newestOf(lane).name ?? lane[0].summary);

/** The conversations of the day up to the last work. */
function lanesOf({ tasks, now }: Feed): Lane[] {
  const last = Math.max(...tasks.map(({ times }) => times.endedAt ?? now));
  const lanes = new Map<string, Lane>();
  for (const task of tasks.filter(({ times: { endedAt = now } }) => endedAt > last - WINDOW_MS))
    lanes.set(task.conversation, [...(lanes.get(task.conversation) ?? []), task] as Lane);
  return [...lanes.values()].slice(-MAX_LANES);
}

export function Timeline(): JSX.Element {
  const feed = useFeed();
  const { now, total } = feed;
  const lanes = lanesOf(feed);
  const shown = lanes.flat();
  const end = Math.max(...shown.map(({ times }) => times.endedAt ?? now));
  const start = Math.max(
    end - 2 * WINDOW_MS,
    Math.min(end - 1, ...shown.map(({ times }) => times.createdAt)),
  );
  const x = (at: number): number => (Math.max(0, at - start) / (end - start)) * 100;
  const y = (lane: Lane): string => `${((lanes.indexOf(lane) + 0.5) / lanes.length) * 100}%`;
  const span = (from: number, to: number): Record<string, string> => ({
    left: `${x(from)}%`,
    width: `${Math.max(0, x(to) - x(from))}%`,
  });
  const awaitedBy = (lane: Lane): Lane[] =>
    lanes.filter(
      (other) =>
        other !== lane && other.some(({ task_id }) => lane.some(({ after }) => after?.includes(task_id))),
    );

  return (
    <section class="card stack" aria-label="Timeline">
      <h2>Timeline</h2>
      <div class="lanes">
        {lanes.map((lane) => {
          const { task_id: id, status } = newestOf(lane);
          const awaited = awaitedBy(lane).map(titleOf).join(", ");
          const label = `${titleOf(lane)}: ${status}${awaited && `, after ${awaited}`}${lane.length > 1 ? `, ${plural(lane.length - 1, "follow-up")}` : ""}`;
          return (
            <a
              key={lane[0].conversation}
              class="lane"
              href={`#${id}`}
              title={`${label}, from ${dateTime(lane[0].times.createdAt)}`}
              aria-label={label}
            >
              <span class="clip">{titleOf(lane)}</span>
              <span class="track">
                {lane.flatMap(
                  ({ task_id: id, status, times: { createdAt, endedAt = now, spans, runningSince } }) => [
                    <span
                      key={id}
                      class="waited"
                      style={span(
                        createdAt,
                        status === "interrupted" ? (spans.at(-1)?.[1] ?? endedAt) : endedAt,
                      )}
                    />,
                    ...[...spans, ...(runningSince ? [[runningSince, now] as const] : [])].map(
                      ([from, to]) => <span key={id + from} class={`ran ${status}`} style={span(from, to)} />,
                    ),
                  ],
                )}
              </span>
            </a>
          );
        })}
        <svg class="links" aria-hidden="true">
          {lanes.flatMap((lane) =>
            awaitedBy(lane).map((other) => {
              const at = `${x(lane[0].times.startedAt ?? newestOf(other).times.endedAt ?? now)}%`;
              return (
                <line key={lane[0].task_id + other[0].task_id} x1={at} y1={y(other)} x2={at} y2={y(lane)} />
              );
            }),
          )}
        </svg>
      </div>
      <p class="axis soft">
        <span>{dateTime(start)}</span>
        <span>{dateTime(end)}</span>
      </p>
      <p class="soft">
        A lane is a conversation with its follow-ups. Dots are waiting, and a line leads from what it waited
        for.
        {total > shown.length && ` Left out: ${plural(total - shown.length, "earlier task")}.`}
      </p>
    </section>
  );
}
