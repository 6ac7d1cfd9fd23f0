import { distinctUntilChanged, map, NEVER, type Observable, switchMap } from "rxjs";
import { countdown } from "../system/awake-time.js";
import type { Exchange } from "./exchange.js";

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

/** Emits when a process has been quiet for too long. Waiting for an answer is no silence. */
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
