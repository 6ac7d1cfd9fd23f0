import { readFileSync } from "node:fs";
import { errnoOf, messageOf, Refusal } from "../../system/failure.js";
import { orNothing } from "../../system/or-nothing.js";
import { NEWLINE } from "../../system/lines.js";
import type { LogLine, Stamped } from "../events.js";
import { initialState, reduce } from "../reduce.js";
import type { TaskState } from "../state.js";
import { migrate } from "./migrate.js";

export const FORMAT = 1;

const HEADER_START = `{"format":${FORMAT},`;
const LOG_START = '{"type":"log","n":';

export const headerLine = (created: Stamped): string => `${JSON.stringify({ format: FORMAT, ...created })}\n`;

export const eventLine = (event: Stamped): string => `${JSON.stringify(event)}\n`;

export interface TaskRecord {
  state: TaskState;
  prompt: string;
  /** The length of its whole lines, if a torn one follows them. */
  tornAt?: number;
}

/** A file whose first line was never finished: its dispatch was not answered. */
export class IncompleteHeader extends Error {}

/** Reduces a task's file to its state. Throws a refusal that says what is wrong with one that cannot be trusted. */
export function readTaskFile(path: string): TaskRecord {
  const bytes = bytesOf(path);
  const end = bytes.lastIndexOf(NEWLINE) + 1;
  if (end === 0 && HEADER_START.startsWith(bytes.toString("utf8", 0, HEADER_START.length)))
    throw new IncompleteHeader();

  // With no whole line, the torn one is read as the header, and refused.
  const [header = "", ...lines] = bytes.toString("utf8", 0, end ? end - 1 : undefined).split("\n");
  let number = 1;
  try {
    const created = JSON.parse(header) as Stamped & { format?: unknown };
    if (typeof created.format === "number" && created.format > FORMAT)
      throw new Refusal(
        "storage",
        `${path} is in format ${created.format}, from a newer release, and is left untouched. Upgrade claude-orchestrator to open it.`,
      );
    if (
      created.format !== FORMAT ||
      created.type !== "created" ||
      !path.endsWith(`${created.spec.id}.ndjson`)
    )
      throw new Error("not this task's header");
    let state = initialState(created.spec, created.at);
    for (const [index, line] of lines.entries()) {
      number++;
      // Of a run of log lines only the last bears on the state.
      if (line.startsWith(LOG_START) && lines[index + 1]?.startsWith(LOG_START)) continue;
      const event = JSON.parse(line) as Stamped;
      if (typeof event.type !== "string" || typeof event.at !== "number") throw new Error("not an event");
      state = migrate(event, state).reduce(reduce, state);
    }
    return { state, prompt: created.prompt, tornAt: end < bytes.length ? end : undefined };
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw new Refusal(
      "storage",
      `${path} is damaged at line ${number}, and is kept as it is. Repair or delete that line, or delete the file.`,
    );
  }
}

/** Up to `limit` stored log lines after a number. */
export function readLogLines(path: string, after: number, limit: number): LogLine[] {
  const bytes = bytesOf(path);
  const found: LogLine[] = [];
  const next = (from: number): number => bytes.indexOf(`\n${LOG_START}`, from) + 1;
  const direct = bytes.indexOf(`\n${LOG_START}${after + 1},`) + 1;
  for (let start = direct || next(0); start > 0 && found.length < limit; start = next(start)) {
    const end = bytes.indexOf(NEWLINE, start);
    const digits = start + LOG_START.length;
    if (end < 0 || parseInt(bytes.toString("latin1", digits, digits + 16), 10) <= after) continue;
    // A damaged line shows as a gap.
    const line = orNothing(() => JSON.parse(bytes.toString("utf8", start, end)) as LogLine);
    if (line) found.push({ n: line.n, text: line.text });
  }
  return found;
}

function bytesOf(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    const fix =
      errnoOf(error) === "ENOENT"
        ? "Restore it, or discard the task."
        : "Check the file and its permissions.";
    throw new Refusal("storage", `Cannot read a task's record: ${messageOf(error)}. ${fix}`);
  }
}
