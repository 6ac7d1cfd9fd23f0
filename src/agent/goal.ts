import { createReadStream, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { catchError, defer, filter, lastValueFrom, of, reduce, type Observable } from "rxjs";
import type { Environment } from "../system/process/environment.js";
import { clip } from "../system/text.js";
import type { Judgement } from "../task/events.js";
import { asObject, asText, type Json } from "./json.js";
import { parseJson, splitLines, wholeLines } from "./stream.js";
import { configDirectory } from "./user-settings.js";

/** `/goal` takes these as "drop the goal", not as a condition. */
export const clearsGoal = (condition: string): boolean =>
  /^(clear|stop|off|reset|none|cancel)$/i.test(condition.trim());

export const goalCommand = (condition: string): string => `/goal ${condition}`;

/** The condition, if a prompt is itself a `/goal` command: it needs a verdict like any goal. */
export function conditionIn(prompt: string): string | undefined {
  const condition = /^\/goal\s+(\S.*)$/s.exec(prompt)?.[1];
  return condition === undefined || clearsGoal(condition) ? undefined : condition;
}

/** The `goal_status` notes of a session's transcript; `undefined` when it cannot be read. */
export interface GoalNotes {
  count: number;
  last?: Json;
}

export const goalNotes = (transcript$: Observable<Buffer>): Observable<GoalNotes> =>
  transcript$.pipe(
    wholeLines(),
    splitLines(),
    filter((line) => line.includes('"goal_status"')),
    parseJson(),
    reduce(
      (notes: GoalNotes, line) => {
        const note = asObject(line["attachment"]);
        return note["type"] === "goal_status" ? { count: notes.count + 1, last: note } : notes;
      },
      { count: 0 },
    ),
  );

// The CLI's stream looks the same whether a goal was met or given up, so we read the transcript.
export function readGoalNotes(env: Environment, session: string): Promise<GoalNotes | undefined> {
  const transcript$ = defer(() => {
    const projects = join(configDirectory(env), "projects");
    const file = readdirSync(projects)
      .map((folder) => join(projects, folder, `${session}.jsonl`))
      .find(existsSync);
    if (!file) throw new Error("no transcript");
    return createReadStream(file) as AsyncIterable<Buffer>;
  });
  return lastValueFrom(goalNotes(transcript$).pipe(catchError(() => of(undefined))));
}

/** Whether a resumed session still has its goal. If not, `/goal` must be sent again. */
export const isGoalActive = (notes: GoalNotes | undefined): boolean =>
  notes?.last?.["met"] === false && notes.last["failed"] !== true;

/** The verdict on a goal. The first `before` notes are from earlier processes, and are ignored. */
export function judgementOf(notes: GoalNotes | undefined, before: number, abandoned: boolean): Judgement {
  const note = notes && notes.count > before ? notes.last : undefined;
  const reason = asText(note?.["reason"]);
  const said = (fallback: string): string => clip(reason ?? fallback, 2000);
  if (note?.["failed"] === true)
    return { verdict: "impossible", reason: said("The evaluator judged it impossible.") };
  if (abandoned)
    return { verdict: "not_met", reason: said("The CLI gave up after repeated refusals by the evaluator.") };
  if (!notes?.count || (note && typeof note["met"] !== "boolean"))
    return {
      verdict: "unknown",
      reason: "The CLI's transcript, which holds the verdict, could not be read. Check the work yourself.",
    };
  if (!note || note["sentinel"] === true)
    return { verdict: "not_met", reason: "The evaluator never judged it." };
  if (note["met"] === true && note["unfinished"] !== true)
    return { verdict: "met", reason: reason && clip(reason, 2000) };
  return { verdict: "not_met", reason: said("The evaluator did not find it met.") };
}
