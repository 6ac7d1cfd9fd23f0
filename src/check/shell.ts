import { stripVTControlCharacters } from "node:util";
import { concatMap, defer, ignoreElements, merge, Subject, tap, type Observable } from "rxjs";
import { countdown } from "../system/awake-time.js";
import { explain } from "../system/failure.js";
import { readTextLines } from "../system/lines.js";
import type { Environment } from "../system/process/environment.js";
import { shellCommand } from "../system/process/executables.js";
import { forgetLoginShells } from "../system/process/login-shell.js";
import { runProcess, type Command } from "../system/process/run-process.js";
import { confined } from "../system/sandbox/confined.js";
import { denialsIn } from "../system/sandbox/denials.js";
import type { Sandbox } from "../system/sandbox/policy.js";
import { oneLine } from "../system/text.js";
import { deniedEvents, type TaskEvent, type Unusable } from "../task/events.js";
import type { ShellResult } from "../task/ports.js";
import { CappedLog } from "./capped-log.js";
import { OutputDigest } from "./output-digest.js";

// For a command that hangs but keeps writing, as a watcher does.
const LONGEST_RUN_MS = 3600_000;
// Of a longer line, such as a progress bar, only the end is read.
const MAX_LINE_BYTES = 64 * 1024;

// Exit codes for a command that was not found or could not run. 9009 is that of Windows' cmd.
const NOT_RUN = [126, 127, 9009];

// npm and its kin print the script that they run. Other lines are what a watcher says last, before it waits.
const STARTS_A_WATCHER = /^[>$] .*\s--watch(All)?(=true)?(\s|$)/;
const WAITS_FOR_CHANGES =
  /(waiting|watching) for (file )?changes|press .*to quit|Enter to trigger a test run/i;
const WATCHER_SILENCE_MS = 10_000;

export interface ShellSpec {
  script: string;
  cwd: string;
  env: Environment;
  marker: string;
  /** What to start in place of a plain shell. */
  wrapper?: Command & { env: Environment };
  /** Where to keep its whole output. */
  logFile?: string;
  halt$: Observable<unknown>;
  silenceMs: () => number;
  onOutput: () => void;
  onLine?: (line: string) => void;
}

/** Runs `setup` or `verify`, and keeps what matters of its output. */
export const runShell = (spec: ShellSpec): Observable<TaskEvent | ShellResult> =>
  defer(() => {
    const digest = new OutputDigest();
    const logFile = spec.logFile === undefined ? undefined : new CappedLog(spec.logFile);
    const output$ = new Subject<void>();
    let [timedOut, isWatcher, isWaiting] = [false, false, false];
    const read = (line: string): void => {
      const text = stripVTControlCharacters(line);
      digest.add(text);
      spec.onLine?.(text);
      const head = text.slice(0, 300);
      isWatcher ||= STARTS_A_WATCHER.test(head);
      if (head.trim()) isWaiting = WAITS_FOR_CHANGES.test(head);
    };
    const lines = readTextLines(read, {
      maxBytes: MAX_LINE_BYTES,
      overlong: (_head, tail) => read(tail.toString()),
    });
    const keep = (chunk: Buffer): void => {
      logFile?.write(chunk);
      lines.write(chunk);
      spec.onOutput();
      output$.next();
    };
    const watches = (): boolean => isWatcher || isWaiting;
    const silenceMs = (): number => Math.min(spec.silenceMs(), watches() ? WATCHER_SILENCE_MS : Infinity);
    const timeout$ = merge(
      countdown({ limitMs: silenceMs, reset$: output$ }),
      countdown({ limitMs: () => LONGEST_RUN_MS }),
    );
    const end$ = merge(spec.halt$, timeout$.pipe(tap(() => (timedOut = true))));
    const shell = spec.wrapper ?? shellCommand(spec.script, spec.env);
    const command = {
      ...shell,
      cwd: spec.cwd,
      env: { ...shell.env, PWD: spec.cwd },
      marker: spec.marker,
      end$,
    };

    return runProcess(command, (stdout$) => stdout$.pipe(tap(keep), ignoreElements())).pipe(
      concatMap((event): (TaskEvent | ShellResult)[] => {
        if (event.type === "spawn") return [{ ...event, type: "spawned", role: "command" }];
        lines.write(Buffer.from(`${event.spawnError ? explain(event.spawnError) : event.stderr}\n`));
        // A command may catch the signal and exit 0; that is still no pass.
        const code = timedOut ? undefined : event.code;
        const isMissing = code !== undefined && NOT_RUN.includes(code);
        if (isMissing) forgetLoginShells();
        const unusable = isMissing ? "not_found" : timedOut && watches() ? "watches" : undefined;
        const ending = describeExit(code, timedOut, unusable);
        const output = digest.text(code !== 0);
        return [
          { type: "exited" },
          { type: "shell_result", code, ending, unusable, output, log: logFile?.close() },
        ];
      }),
    );
  });

function describeExit(code: number | undefined, timedOut: boolean, unusable?: Unusable): string {
  if (unusable === "watches") return "runs in watch mode, and would never end";
  if (timedOut) return "timed out (silent for stall_seconds, or running for an hour)";
  return code === undefined ? "was ended by a signal, or could not start" : `exited with ${code}`;
}

/** Runs `setup` or a check in the sandbox. The sandbox's denials are reported, and added to a failure's output. */
export const runConfined = (spec: ShellSpec, sandbox: Sandbox): Observable<TaskEvent | ShellResult> =>
  runShell({ ...spec, wrapper: confined(sandbox, spec.script) }).pipe(
    concatMap((event): (TaskEvent | ShellResult)[] => {
      if (event.type !== "shell_result") return [event];
      const denials = denialsIn(event.output, oneLine(spec.script, 60), sandbox, event.code !== 0);
      const notes =
        event.code === 0 ? [] : denials.map(({ input, fix }) => `The sandbox denied: ${input}. ${fix}`);
      return [...denials.flatMap(deniedEvents), { ...event, output: [event.output, ...notes].join("\n") }];
    }),
  );
