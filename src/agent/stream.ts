import {
  ignoreElements,
  map,
  mergeMap,
  Observable,
  tap,
  type MonoTypeOperatorFunction,
  type OperatorFunction,
} from "rxjs";
import split2 from "split2";
import { NEWLINE, readWholeLines } from "../system/lines.js";
import type { CliEvent } from "./cli-event.js";
import { parseObject, type Json } from "./json.js";
import { Translator, type StreamContext } from "./translate.js";

const MAX_LINE_BYTES = 64 * 1024 * 1024;
const OVERSIZED = Buffer.from('{"type":"oversized_line"}\n');
const THINKING = Buffer.from('{"type":"system","subtype":"thinking_tokens"');

export const cliEvents = (stdout$: Observable<Buffer>, context: StreamContext): Observable<CliEvent> =>
  stdout$.pipe(wholeLines(), dropThinking(), splitLines(), parseJson(), toCliEvents(context));

/** Passes a stream through a reader that emits as it goes. Unlike mergeMap, it makes no subscription for each value. */
const through =
  <T, R>(
    open: (emit: (value: R) => void) => { write: (value: T) => void; end?: () => void },
  ): OperatorFunction<T, R> =>
  (source$) =>
    new Observable((subscriber) => {
      const { write, end } = open((value) => subscriber.next(value));
      return source$.pipe(tap({ next: write, complete: end }), ignoreElements()).subscribe(subscriber);
    });

/**
 * Regroups chunks to end in a newline: split2 scans its whole buffer again on every chunk, which
 * is quadratic in a line's length. A line past the limit becomes a note that it was skipped.
 */
export const wholeLines = (maxBytes = MAX_LINE_BYTES): MonoTypeOperatorFunction<Buffer> =>
  through((emit) => readWholeLines(emit, { maxBytes, overlong: () => emit(OVERSIZED) }));

/** Leaves out blank lines, including those that hold only the CR of a CRLF. */
export const splitLines = (): OperatorFunction<Buffer, string> =>
  through((emit) => {
    // Lines leave through the mapper, which is synchronous and skips the stream's own queue.
    const splitter = split2("\n", (line: string) => void (line.length > 1 && emit(line)));
    return { write: (chunk) => splitter.write(chunk) };
  });

/**
 * Thinking lines are most of the bytes, and decoding and splitting them would be most of the work, so they
 * go while still bytes. Takes whole lines. Thinking blocks inside messages are dropped in translation.
 */
export const dropThinking = (): MonoTypeOperatorFunction<Buffer> => mergeMap(runsWithoutThinking);

function runsWithoutThinking(lines: Buffer): Buffer[] {
  const runs: Buffer[] = [];
  let kept = 0;
  for (let start = 0, end; start < lines.length; start = end) {
    end = lines.indexOf(NEWLINE, start) + 1 || lines.length;
    if (!isThinkingAt(lines, start)) continue;
    if (kept < start) runs.push(lines.subarray(kept, start));
    kept = end;
  }
  return kept < lines.length ? [...runs, lines.subarray(kept)] : runs;
}

// Several times as fast as Buffer.compare, which leaves JavaScript for every line.
function isThinkingAt(lines: Buffer, start: number): boolean {
  for (let at = THINKING.length - 1; at >= 0; at--) if (lines[start + at] !== THINKING[at]) return false;
  return true;
}

/** The text of a line that is not JSON goes no further: it may be cut-off thinking. */
export const parseJson = (): OperatorFunction<string, Json> =>
  map((line) => parseObject(line) ?? { type: "unreadable_line" });

export const toCliEvents = (context: StreamContext): OperatorFunction<Json, CliEvent> =>
  through((emit) => {
    const translator = new Translator(context);
    return { write: (line) => translator.translate(line).forEach(emit) };
  });
