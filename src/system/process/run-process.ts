import type { ChildProcessWithoutNullStreams } from "node:child_process";
import type { Socket } from "node:net";
import { setImmediate } from "node:timers/promises";
import {
  concat,
  concatMap,
  defer,
  EMPTY,
  filter,
  finalize,
  fromEvent,
  ignoreElements,
  map,
  merge,
  of,
  repeat,
  ReplaySubject,
  switchMap,
  take,
  takeUntil,
  tap,
  timer,
  type Observable,
} from "rxjs";
import { countdown } from "../awake-time.js";
import { messageOf } from "../failure.js";
import { chunksOf } from "../streams.js";
import { spawnGroup } from "./capture.js";
import { endProcesses, familyNow, GRACE_MS, watchFamily } from "./end-strays.js";
import { MARKER_VARIABLE, type Environment } from "./environment.js";
import { findProcess, listProcesses, TABLE, type ProcessEntry } from "./process-table.js";
import { endJob } from "./windows-job.js";

const STDERR_TAIL_BYTES = 4096;
// How long to wait for stdout to close after every known process has gone. One that we cannot find may hold it open.
const DRAIN_MS = 2000;
// The limit if such a process keeps writing.
const LONGEST_DRAIN_MS = 5 * 60_000;

export interface Command {
  file: string;
  args: string[];
  /** Windows only: the arguments are already quoted for cmd.exe. */
  verbatim?: boolean;
  /** Its stderr is read as part of its stdout. */
  joinsStderr?: boolean;
}

export interface ProcessSpec extends Command {
  cwd: string;
  env: Environment;
  marker: string;
  /** Written to stdin, which closes when this completes. */
  stdin$?: Observable<string>;
  /** The first value of this ends the process. */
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
      child = spawnGroup({ ...spec, env: { ...spec.env, [MARKER_VARIABLE]: spec.marker } });
    } catch (error) {
      return of(notStarted(error));
    }
    if (child.pid === undefined) return fromEvent(child, "error").pipe(take(1), map(notStarted));
    const stdout$ = chunksOf(child.stdout);
    return supervise(
      child,
      child.pid,
      spec,
      read(spec.joinsStderr ? merge(stdout$, chunksOf(child.stderr)) : stdout$),
    );
  });
}

/** Node's own buffer says nothing of the kernel's, which is read only when the event loop next polls. */
async function isEmpty(pipe: Socket): Promise<boolean> {
  const { bytesRead, readableLength } = pipe;
  await setImmediate();
  await setImmediate();
  return readableLength === 0 && pipe.bytesRead === bytesRead;
}

function supervise<T>(
  child: ChildProcessWithoutNullStreams,
  pid: number,
  spec: ProcessSpec,
  output$: Observable<T>,
): Observable<T | ProcessEvent> {
  const exited$ = new ReplaySubject<void>(1);
  const cleanedUp$ = new ReplaySubject<void>(1);
  const leader = findProcess(pid);
  let family: ProcessEntry[] = [];
  let stderr = Buffer.alloc(0);

  child.stdin.on("error", () => undefined);
  child.on("error", () => undefined);
  child.once("exit", () => {
    exited$.next();
    child.stdin.destroy();
    const cleanedUp = (): void => cleanedUp$.next();
    endProcesses({ markerPrefix: spec.marker, known: family, group: pid, since: leader?.startedAt }).then(
      cleanedUp,
      cleanedUp,
    );
  });

  const terminate = (): void => {
    if (!TABLE) return endJob(pid);
    // Noted first: once the parent is gone, a child that cleared its environment cannot be traced to it.
    const table = listProcesses();
    family = familyNow([...family, ...table.filter((entry) => entry.pid === pid)], table);
    child.kill("SIGTERM");
  };
  const ending$ = spec.end$.pipe(
    take(1),
    tap(terminate),
    concatMap(() => timer(GRACE_MS)),
    tap(() => child.kill("SIGKILL")),
  );
  const input$ = (spec.stdin$ ?? EMPTY).pipe(
    tap({ next: (text) => void child.stdin.write(text), complete: () => void child.stdin.end() }),
  );
  const watch$ = watchFamily(leader).pipe(tap((seen) => (family = seen)));
  const stderr$ = (spec.joinsStderr ? EMPTY : chunksOf(child.stderr)).pipe(
    tap(
      (chunk) =>
        (stderr = Buffer.concat([stderr, chunk.subarray(-STDERR_TAIL_BYTES)]).subarray(-STDERR_TAIL_BYTES)),
    ),
    ignoreElements(),
  );
  const empty$ = countdown({ limitMs: () => DRAIN_MS }).pipe(
    concatMap(() =>
      defer(() => isEmpty(child.stdout as Socket)).pipe(repeat({ delay: 50 }), filter(Boolean)),
    ),
  );
  const drained$ = cleanedUp$.pipe(
    switchMap(() => merge(empty$, countdown({ limitMs: () => LONGEST_DRAIN_MS }))),
  );

  return concat(
    of<ProcessEvent>({ type: "spawn", pid, identity: leader?.identity }),
    merge(
      merge(output$, stderr$).pipe(takeUntil(drained$)),
      merge(ending$, input$, watch$).pipe(takeUntil(exited$), ignoreElements()),
      cleanedUp$.pipe(take(1), ignoreElements()),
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
