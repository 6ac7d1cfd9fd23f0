import { StringDecoder } from "node:string_decoder";
import { stripVTControlCharacters } from "node:util";
import { concatMap, defer, ignoreElements, merge, type Observable, Subject, tap } from "rxjs";
import { countdown } from "../task/awake-time.js";
import type { TaskEvent } from "../task/events.js";
import { clipStart } from "../task/text.js";
import { shellCommand } from "./executables.js";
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
  timedOut: boolean;
  output: string;
}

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
        return [
          { type: "exited" },
          { type: "shell_result", code: timedOut ? undefined : event.code, timedOut, output },
        ];
      }),
    );
  });

export function describeExit({ code, timedOut }: ShellResult): string {
  if (timedOut) return "timed out (silent for stall_seconds, or running for an hour)";
  return code === undefined ? "was ended by a signal, or could not start" : `exited with ${code}`;
}
