import {
  asyncScheduler,
  defer,
  EMPTY,
  filter,
  interval,
  map,
  merge,
  type Observable,
  scan,
  type SchedulerLike,
  share,
  switchMap,
  take,
  timeInterval,
} from "rxjs";

const TICK_MS = 250;

/** Milliseconds since the last tick. A long gap is a laptop's sleep, and counts as two ticks. */
export const awakeTicks = (scheduler: SchedulerLike): Observable<number> =>
  interval(TICK_MS, scheduler).pipe(
    timeInterval(scheduler),
    map((tick) => Math.max(0, Math.min(tick.interval, 2 * TICK_MS))),
  );

const sharedTick$ = awakeTicks(asyncScheduler).pipe(share());

export interface Countdown {
  /** The time allowed; read at every tick, since settings change. */
  limitMs: () => number;
  /** Starts the count again. */
  reset$?: Observable<unknown>;
  /** Time counts only while this is true. Must emit on subscription. */
  counting$?: Observable<boolean>;
}

/** Fires once, when the machine has been awake and counting for the limit. */
export function countdown(
  { limitMs, reset$ = EMPTY, counting$ }: Countdown,
  tick$ = sharedTick$,
): Observable<void> {
  return defer(() => {
    const counted$ = counting$ ? counting$.pipe(switchMap((counting) => (counting ? tick$ : EMPTY))) : tick$;
    return merge(counted$, reset$.pipe(map(() => "reset" as const))).pipe(
      // The first tick after a start is partly from before it, so it is left out: never early, at most one tick late.
      scan(
        (total: number | undefined, step) =>
          step === "reset" ? undefined : total === undefined ? 0 : total + step,
        undefined,
      ),
      filter((total) => total !== undefined && total >= limitMs()),
      take(1),
      map(() => undefined),
    );
  });
}
