import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import {
  concat,
  concatMap,
  defer,
  EMPTY,
  finalize,
  fromEvent,
  ignoreElements,
  map,
  merge,
  type Observable,
  of,
  ReplaySubject,
  switchMap,
  take,
  takeUntil,
  tap,
  timer,
} from "rxjs";
import { countdown } from "../task/awake-time.js";
import { messageOf } from "../task/failure.js";
import { endProcesses, endWindowsTree, familyOf, GRACE_MS } from "./end-strays.js";
import { chunksOf } from "./fair-read.js";
import { type Environment, MARKER_VARIABLE } from "./marker.js";
import { findProcess, listProcesses, type ProcessEntry } from "./process-table.js";

const STDERR_TAIL_BYTES = 4096;
// Once all we can find is gone, a pipe that stays open is held by something out of our reach.
const DRAIN_MS = 2000;
// Output that has arrived may wait long for its turn on a busy machine, and may hold the result.
const UNREAD_DRAIN_MS = 5 * 60_000;

export interface Command {
  file: string;
  args: string[];
  /** Windows only: the arguments are already quoted for cmd.exe. */
  verbatim?: boolean;
}

export interface ProcessSpec extends Command {
  cwd: string;
  env: Environment;
  marker: string;
  /** Written to stdin, which closes when this completes. */
  stdin$?: Observable<string>;
  /** Its first value ends the process. */
  end$: Observable<unknown>;
}

export interface Exit {
  type: "exit";
  code?: number;
  signal?: string;
  stderr: string;
  /** Why it could not be started. */
  spawnError?: string;
}

export type ProcessEvent = { type: "spawn"; pid: number; identity?: string } | Exit;

/**
 * Subscribing starts the process. Emits `spawn`, what `read` makes of stdout, and `exit`
 * once the process and all that it started are gone.
 */
export function runProcess<T>(
  spec: ProcessSpec,
  read: (stdout$: Observable<Buffer>) => Observable<T>,
): Observable<T | ProcessEvent> {
  const notStarted = (error: unknown): Exit => ({ type: "exit", stderr: "", spawnError: messageOf(error) });
  return defer(() => {
    let child: ChildProcessWithoutNullStreams;
    try {
      child = spawn(spec.file, spec.args, {
        cwd: spec.cwd,
        env: { ...spec.env, [MARKER_VARIABLE]: spec.marker },
        detached: process.platform !== "win32",
        windowsHide: true,
        windowsVerbatimArguments: spec.verbatim,
      });
    } catch (error) {
      return of(notStarted(error));
    }
    if (child.pid === undefined) return fromEvent(child, "error").pipe(take(1), map(notStarted));
    return supervise(child, child.pid, spec, read(chunksOf(child.stdout)));
  });
}

function supervise<T>(
  child: ChildProcessWithoutNullStreams,
  pid: number,
  spec: ProcessSpec,
  output$: Observable<T>,
): Observable<T | ProcessEvent> {
  const exited$ = new ReplaySubject<void>(1);
  const swept$ = new ReplaySubject<void>(1);
  const leader = findProcess(pid);
  let family: ProcessEntry[] = [];
  let stderr = Buffer.alloc(0);

  child.stdin.on("error", () => undefined);
  child.on("error", () => undefined);
  child.once("exit", () => {
    exited$.next();
    child.stdin.destroy();
    const swept = (): void => swept$.next();
    endProcesses({ markerPrefix: spec.marker, known: family, group: pid, since: leader?.startedAt }).then(
      swept,
      swept,
    );
  });

  const askToEnd = (): void => {
    if (process.platform === "win32") return void endWindowsTree(pid);
    // Noted first: once the parent is gone, a child that cleared its environment cannot be traced to it.
    const table = listProcesses();
    family = familyOf(
      table.filter((entry) => entry.pid === pid),
      table,
    );
    child.kill("SIGTERM");
  };
  const ending$ = spec.end$.pipe(
    take(1),
    tap(askToEnd),
    concatMap(() => timer(GRACE_MS)),
    tap(() => child.kill("SIGKILL")),
  );
  const input$ = (spec.stdin$ ?? EMPTY).pipe(
    tap({ next: (text) => void child.stdin.write(text), complete: () => void child.stdin.end() }),
  );
  const stderr$ = chunksOf(child.stderr).pipe(
    tap(
      (chunk) =>
        (stderr = Buffer.concat([stderr, chunk.subarray(-STDERR_TAIL_BYTES)]).subarray(-STDERR_TAIL_BYTES)),
    ),
    ignoreElements(),
  );
  const drainMs = (): number => (child.stdout.readableLength > 0 ? UNREAD_DRAIN_MS : DRAIN_MS);
  const drained$ = swept$.pipe(switchMap(() => countdown({ limitMs: drainMs })));

  return concat(
    of<ProcessEvent>({ type: "spawn", pid, identity: leader?.identity }),
    merge(
      merge(output$, stderr$).pipe(takeUntil(drained$)),
      merge(ending$, input$).pipe(takeUntil(exited$), ignoreElements()),
      swept$.pipe(take(1), ignoreElements()),
    ),
    defer(() =>
      of<Exit>({
        type: "exit",
        code: child.exitCode ?? undefined,
        signal: child.signalCode ?? undefined,
        stderr: stderr.toString(),
      }),
    ),
    // The backstop for an early unsubscription; it does nothing to a child that has exited.
  ).pipe(finalize(() => child.kill("SIGKILL")));
}
