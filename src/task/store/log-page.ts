import { plural } from "../../system/text.js";
import type { LogLine } from "../events.js";
import type { TaskStore } from "./task-store.js";

const RECENT_LINES = 20;
const PAGE_LINES = 200;

/** The lines after a cursor, or the last few. Missing lines show as one line, with the number of the last of them. */
export function readLog(store: TaskStore, id: string, cursor?: number): LogLine[] {
  const { logCount } = store.state(id);
  const after = cursor ?? Math.max(0, logCount - RECENT_LINES);
  if (after >= logCount) return [];
  const buffered = store.live.get(id)?.recentLog() ?? [];
  const oldestBuffered = buffered[0]?.n ?? Infinity;
  const stored =
    oldestBuffered <= after + 1
      ? []
      : store.journal.readLog(id, after, PAGE_LINES).filter(({ n }) => n < oldestBuffered);
  const lines = [...stored, ...buffered.filter(({ n }) => n > after)].slice(0, PAGE_LINES);
  return lines.flatMap((line, index) => {
    const missing = line.n - (lines[index - 1]?.n ?? after) - 1;
    return missing > 0 ? [{ n: line.n - 1, text: `[${plural(missing, "line")} not kept]` }, line] : line;
  });
}
