import { distinctUntilChanged, map, NEVER, switchMap, type Observable } from "rxjs";
import { countdown } from "../system/awake-time.js";
import type { Failure } from "../system/fact.js";
import { explain } from "../system/failure.js";
import type { Exit } from "../system/process/run-process.js";
import { clipStart, oneLine } from "../system/text.js";
import type { UsageLimit } from "../task/ports.js";
import type { Exchange } from "./exchange.js";
import type { Launch } from "./launch.js";
import { INSTALL_HINT } from "./locate.js";
import { startupFailure } from "./result.js";
import { UPDATE_HINT } from "./version.js";

/** How one CLI process ended. */
export interface Outcome {
  type: "outcome";
  failure?: Failure;
  usageLimit?: UsageLimit;
  isOutage?: boolean;
  /** A flag that this CLI does not know. */
  unknownFlag?: string;
  /** The last turn was interrupted, and no other followed. */
  aborted: boolean;
  goalAbandoned: boolean;
}

export function outcomeOf(
  exchange: Exchange,
  exit: Exit,
  silence: Silence | undefined,
  launch: Launch,
): Outcome {
  const last = exchange.busy ? undefined : exchange.result;
  const unknownFlag = exchange.begun ? undefined : /unknown option '(--[\w-]+)/.exec(exit.stderr)?.[1];
  return {
    type: "outcome",
    failure: unknownFlag
      ? {
          code: "cli_not_found",
          cause: `The Claude CLI at ${launch.cli} is too old: it lacks ${unknownFlag}. ${UPDATE_HINT}`,
        }
      : failureOf(exchange, exit, silence, launch),
    usageLimit: exchange.gaveUp ? undefined : last?.usageLimit,
    isOutage: !exchange.gaveUp && last?.isOutage,
    unknownFlag,
    aborted: last?.aborted ?? false,
    goalAbandoned: exchange.goalAbandoned,
  };
}

function failureOf(
  exchange: Exchange,
  exit: Exit,
  silence: Silence | undefined,
  launch: Launch,
): Failure | undefined {
  if (exit.spawnError !== undefined && !/ENOENT|EACCES|ENOEXEC/.test(exit.spawnError))
    return { code: "crashed", cause: `The Claude CLI could not be started: ${explain(exit.spawnError)}` };
  if (exit.spawnError !== undefined)
    return {
      code: "cli_not_found",
      cause: `The Claude CLI at ${launch.cli} could not be started (${exit.spawnError}). ${INSTALL_HINT}`,
    };
  if (exchange.gaveUp) return exchange.gaveUp;
  if (silence === "stalled")
    return {
      code: "stalled",
      cause: "The CLI wrote nothing for stall_seconds, and was ended.",
    };
  const { result } = exchange;
  const hasRefused = !exchange.begun && exit.code === 1 && exit.stderr.trim() !== "";
  if (!result || exchange.busy)
    return (
      startupFailure(exit.stderr, hasRefused ? "stderr" : undefined) ?? crash("before it gave a result", exit)
    );
  if (result.failure) return result.failure;
  if (exit.code !== 0 && silence === undefined) return crash("after its result", exit);
  return exchange.turns === 0 && !exchange.compacted ? noWork(result.turn.text, launch) : undefined;
}

function crash(when: string, { code, signal, stderr }: Exit): Failure {
  const how = signal ? `was killed by ${signal}` : `exited with code ${code}`;
  return {
    code: "crashed",
    cause: `The CLI ${how} ${when}.`,
    quote: clipStart(stderr.trim(), 800) || undefined,
  };
}

function noWork(text: string | undefined, { goal }: Launch): Failure {
  const quote = oneLine(text ?? "nothing", 300);
  if (goal !== undefined)
    return {
      code: "goal_unavailable",
      cause:
        "The CLI did not take the goal. Goals need hooks: check disableAllHooks and allowManagedHooksOnly, or use a prompt with verify. It said:",
      quote,
    };
  return {
    code: "no_work",
    cause:
      'The CLI did no model turn. A prompt that begins with "/" may run as a command: put one space in front to send it as text. It said:',
    quote,
  };
}

// Long enough for the CLI to flush its transcript, or to begin a turn that it has queued.
const LINGER_MS = 5000;

/** What a silence means: the CLI hangs, has only background work left, or is done but does not exit. */
export type Silence = "stalled" | "background" | "lingering";

export type SilenceLimits = Record<"stalled" | "background", () => number>;

function meaningOf({ busy, background, requests }: Exchange): Silence | undefined {
  if (Object.keys(requests).length > 0) return undefined;
  if (busy) return "stalled";
  return background.length > 0 ? "background" : "lingering";
}

/** Emits when a process has been quiet for too long. Time spent waiting for our answer does not count. */
export const silence = (
  exchange$: Observable<Exchange>,
  output$: Observable<unknown>,
  silenceLimits: SilenceLimits,
  tick$?: Observable<number>,
): Observable<Silence> =>
  exchange$.pipe(
    map(meaningOf),
    distinctUntilChanged(),
    switchMap((meaning) => {
      if (meaning === undefined) return NEVER;
      const wait =
        meaning === "lingering"
          ? { limitMs: () => LINGER_MS }
          : { limitMs: silenceLimits[meaning], reset$: output$ };
      return countdown(wait, tick$).pipe(map(() => meaning));
    }),
  );
