import { PassThrough } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { stripVTControlCharacters } from "node:util";
import { concatMap, defer, ignoreElements, merge, type Observable, Subject, tap } from "rxjs";
import { countdown } from "../task/awake-time.js";
import type { TaskEvent } from "../task/events.js";
import { clipStart } from "../task/text.js";
import { shellCommand } from "./executables.js";
import { forgetLoginPaths } from "./login-path.js";
import type { Environment } from "./marker.js";
import { runProcess } from "./run-process.js";

// Test runners put their summary last; this much of it goes back to the subagent.
const OUTPUT_LENGTH = 4000;
// For a command that hangs but keeps writing, as a watcher does.
const LONGEST_RUN_MS = 3600_000;

export interface ShellSpec {
  script: string;
  cwd: string;
  env: Environment;
  marker: string;
  halt$: Observable<unknown>;
  silenceMs: () => number;
  onOutput: () => void;
}

export interface ShellResult {
  type: "shell_result";
  /** Absent when it was ended, or never started. */
  code?: number;
  /** How it ended, in words: "exited with 1". */
  ending: string;
  /** The shell could not find or run the command. */
  couldNotRun: boolean;
  output: string;
}

/** Runs a command in a task's directory, until the task halts. The result comes last. */
export type Shell = (script: string) => Observable<TaskEvent | ShellResult>;

/** Runs `setup` or `verify`, and keeps the end of what it writes. */
export const runShell = (spec: ShellSpec): Observable<TaskEvent | ShellResult> =>
  defer(() => {
    const decoder = new StringDecoder();
    const output$ = new Subject<void>();
    let tail = "";
    let timedOut = false;
    const keep = (chunk: Buffer): void => {
      tail = (tail + decoder.write(chunk)).slice(-2 * OUTPUT_LENGTH);
      spec.onOutput();
      output$.next();
    };
    const timeout$ = merge(
      countdown({ limitMs: spec.silenceMs, reset$: output$ }),
      countdown({ limitMs: () => LONGEST_RUN_MS }),
    );
    const end$ = merge(spec.halt$, timeout$.pipe(tap(() => (timedOut = true))));
    const command = {
      ...shellCommand(spec.script, spec.env),
      cwd: spec.cwd,
      env: { ...spec.env, PWD: spec.cwd },
      marker: spec.marker,
      end$,
    };

    return runProcess(command, (stdout$) => stdout$.pipe(tap(keep), ignoreElements())).pipe(
      concatMap((event): (TaskEvent | ShellResult)[] => {
        if (event.type === "spawn") return [{ ...event, type: "spawned", role: "command" }];
        const output = clipStart(
          stripVTControlCharacters(event.spawnError ?? tail + event.stderr).trim(),
          OUTPUT_LENGTH,
        );
        // A command may catch the signal and exit 0; that is still no pass.
        const code = timedOut ? undefined : event.code;
        const couldNotRun = code === 126 || code === 127;
        if (couldNotRun) forgetLoginPaths();
        return [
          { type: "exited" },
          { type: "shell_result", code, ending: describeExit(code, timedOut), couldNotRun, output },
        ];
      }),
    );
  });

/** A shell's stream for an async generator: `const result = yield* resultOf(shell(script))`. */
export async function* resultOf(
  command$: Observable<TaskEvent | ShellResult>,
): AsyncGenerator<TaskEvent, ShellResult> {
  const queue = new PassThrough({ objectMode: true });
  command$.subscribe({
    next: (item) => queue.write(item),
    error: (error: Error) => queue.destroy(error),
    complete: () => queue.end(),
  });
  for await (const item of queue as AsyncIterable<TaskEvent | ShellResult>) {
    if (item.type === "shell_result") return item;
    yield item;
  }
  throw new Error("The command ended without a result.");
}

function describeExit(code: number | undefined, timedOut: boolean): string {
  if (timedOut) return "timed out (silent for stall_seconds, or running for an hour)";
  return code === undefined ? "was ended by a signal, or could not start" : `exited with ${code}`;
}
