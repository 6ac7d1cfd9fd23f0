import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import type { ConversationView } from "../../api/conversation-view.js";
import type { TaskView } from "../../api/task-view.js";
import { plural } from "../../system/text.js";
import { costText, duration, escapeControls, sizeText, proofLabel } from "../format.js";
import { Badge } from "./parts.js";
import { Selected, useFeed, type Feed } from "./use-feed.js";

const ranMsOf = ({ times: { ranMs, runningSince } }: TaskView, now: number): number =>
  ranMs + Math.max(0, now - (runningSince ?? now));

const joined = (...parts: unknown[]): string => parts.filter(Boolean).join(" · ");

interface RowWords {
  title: string;
  state: string;
  why: string;
  marks: string;
  figures: string;
}

/** Its status where that says more than its state. */
export const stateWord = ({ state, status }: ConversationView): string =>
  ["failed", "working", "waiting"].includes(state) && status !== "completed" ? status : state;

export const whyText = ({ why }: Pick<ConversationView, "why">): string =>
  [why?.label?.replaceAll("_", " "), why?.text].filter(Boolean).join(": ");

/** What a whole conversation took. */
export function figuresOf({ tasks, cost_usd, unpriced }: ConversationView, now: number): string {
  const ranMs = tasks.reduce((sum, task) => sum + ranMsOf(task, now), 0);
  return joined(
    ranMs > 0 && duration(ranMs),
    (cost_usd !== undefined || unpriced) && costText(cost_usd, unpriced),
  );
}

/** All that a row says, and so what the filter looks at. */
function wordsOn(row: ConversationView, { now, projects }: Feed): RowWords {
  return {
    title: row.name,
    state: stateWord(row),
    why: whyText(row),
    marks: joined(
      projects.get(row.project),
      row.kind,
      row.after && `after ${row.after.join(", ")}`,
      row.proof && proofLabel(row.proof),
      sizeText(row).replace("-", "−"),
      row.caveats && plural(row.caveats.length, "caveat"),
      row.unmerged && "has unmerged work",
    ),
    figures: figuresOf(row, now),
  };
}

export function matches(row: ConversationView, feed: Feed, query: string): boolean {
  const plain = (text: string): string => text.toLowerCase().replaceAll("_", " ");
  const { title, state, why, marks } = wordsOn(row, feed);
  const members = row.tasks.flatMap(({ task_id, summary }) => [task_id, summary]);
  return plain(
    [title, state, why, marks, row.state, row.status, row.project, ...members].join("\n"),
  ).includes(plain(query.trim()));
}

export function Row({ row }: { row: ConversationView }): JSX.Element {
  const selected = useContext(Selected);
  const { title, state, why, marks, figures } = wordsOn(row, useFeed());
  return (
    <a
      class="row"
      href={`#${row.task_id}`}
      aria-current={row.tasks.some(({ task_id }) => task_id === selected)}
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
