import type { JSX } from "preact";
import { costText, duration, escapeControls, sizeText } from "../../client/format.js";
import { plainWords } from "../../client/plain-words.js";
import type { DeskRow } from "../../wire/desk.js";
import type { OverviewTask } from "../../wire/resources.js";
import { Badge, folderName } from "./parts.js";
import type { Feed } from "./use-feed.js";

export const ranMsOf = ({ ranMs, runningSince }: OverviewTask, now: number): number =>
  ranMs + Math.max(0, now - (runningSince ?? now));

export interface RowWords {
  title: string;
  state: string;
  why: string;
  marks: string;
  figures: string;
}

/** All that a row says, and so what the filter looks at. */
function wordsOn(row: DeskRow, { byId, now }: Feed): RowWords {
  const ranMs = row.members.reduce(
    (sum, id) => sum + (byId.has(id) ? ranMsOf(byId.get(id) as OverviewTask, now) : 0),
    0,
  );
  const joined = (...parts: unknown[]): string => parts.filter(Boolean).join(" · ");
  const activity = byId.get(row.task_id)?.activity;
  return {
    title: row.name ?? row.task_id,
    state:
      ["failed", "working", "waiting"].includes(row.state) && row.status !== "completed"
        ? row.status
        : row.state,
    why:
      row.status === "running"
        ? (activity ?? "")
        : plainWords((activity ?? row.why ?? "").replace(/^\w+(?=:)/, (code) => code.replaceAll("_", " "))),
    marks: joined(
      folderName(row.project),
      row.kind,
      row.after && `after ${row.after.join(", ")}`,
      row.proof,
      sizeText(row).replace("-", "−"),
      row.unmerged && "has unmerged work",
    ),
    figures: joined(
      ranMs > 0 && duration(ranMs),
      (row.cost_usd !== undefined || row.unpriced) && costText(row.cost_usd, row.unpriced),
    ),
  };
}

export function matches(row: DeskRow, feed: Feed, query: string): boolean {
  const plain = (text: string): string => text.toLowerCase().replaceAll("_", " ");
  const { title, state, why, marks } = wordsOn(row, feed);
  const summaries = row.members.map((id) => feed.byId.get(id)?.summary);
  return plain(
    [title, state, why, marks, row.state, row.status, row.project, ...row.members, ...summaries].join("\n"),
  ).includes(plain(query.trim()));
}

export function Row({ row, feed, selected }: { row: DeskRow; feed: Feed; selected: string }): JSX.Element {
  const { title, state, why, marks, figures } = wordsOn(row, feed);
  return (
    <a
      class="row"
      href={`#${row.task_id}`}
      aria-current={row.members.includes(selected)}
      data-task={row.task_id}
      data-conversation={row.conversation}
    >
      <Badge status={state} />
      <span class="title clip">{escapeControls(title)}</span>
      <span class="figures soft">{figures}</span>
      <span class="doing clip">{escapeControls(why)}</span>
      <span class="doing soft">{escapeControls(marks)}</span>
    </a>
  );
}
