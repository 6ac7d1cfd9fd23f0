import { map, mergeMap, Observable, type MonoTypeOperatorFunction, type OperatorFunction } from "rxjs";
import split2 from "split2";
import type { CliEvent } from "./cli-event.js";
import { parseObject, type Json } from "./json.js";
import { beginsWith, endOfLine, type Lines } from "./lines.js";
import { skimChatter } from "./skim.js";
import { Translator, type StreamContext } from "./translate.js";
import { wholeLines } from "./whole-lines.js";

const THINKING = Buffer.from('{"type":"system","subtype":"thinking_tokens"');

export const cliEvents = (stdout$: Observable<Buffer>, context: StreamContext): Observable<CliEvent> =>
  stdout$.pipe(
    wholeLines(),
    dropThinking(),
    skimChatter(context.isLogFull ?? (() => false)),
    splitLines(),
    parseJson(),
    toCliEvents(context),
  );

/** Leaves out blank lines, of which a CRLF one still holds its CR. */
export const splitLines = (): OperatorFunction<Lines, string> => (chunk$) =>
  new Observable((subscriber) => {
    // Lines leave through the mapper, which is synchronous and skips the stream's own queue.
    const splitter = split2("\n", (line: string) => void (line.length > 1 && subscriber.next(line)));
    return chunk$.subscribe({
      next: (chunk) => (typeof chunk === "string" ? subscriber.next(chunk) : splitter.write(chunk)),
      error: (error) => subscriber.error(error),
      complete: () => subscriber.complete(),
    });
  });

/**
 * Thinking lines are most of the bytes, and decoding and splitting them would be most of the work, so they
 * go while still bytes. Takes whole lines. Thinking blocks inside messages are dropped in translation.
 */
export const dropThinking = (): MonoTypeOperatorFunction<Lines> =>
  mergeMap((lines) => (typeof lines === "string" ? [lines] : runsWithoutThinking(lines)));

function runsWithoutThinking(lines: Buffer): Buffer[] {
  const runs: Buffer[] = [];
  let kept = 0;
  for (let start = 0, end; start < lines.length; start = end) {
    end = endOfLine(lines, start);
    if (!beginsWith(THINKING, lines, start)) continue;
    if (kept < start) runs.push(lines.subarray(kept, start));
    kept = end;
  }
  return kept < lines.length ? [...runs, lines.subarray(kept)] : runs;
}

/** The text of a line that is not JSON goes no further: it may be cut-off thinking. */
export const parseJson = (): OperatorFunction<string, Json> =>
  map((line) => parseObject(line) ?? { type: "unreadable_line" });

export const toCliEvents =
  (context: StreamContext): OperatorFunction<Json, CliEvent> =>
  (line$) =>
    new Observable((subscriber) => {
      const translator = new Translator(context);
      // By mergeMap, each line would cost a subscription.
      return line$.pipe(map((line) => translator.translate(line))).subscribe({
        next: (events) => events.forEach((event) => subscriber.next(event)),
        error: (error) => subscriber.error(error),
        complete: () => subscriber.complete(),
      });
    });
