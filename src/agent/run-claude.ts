import {
  BehaviorSubject,
  concatMap,
  debounceTime,
  defer,
  filter,
  ignoreElements,
  merge,
  ReplaySubject,
  Subject,
  take,
  takeWhile,
  tap,
  timer,
  type Observable,
} from "rxjs";
import { commandFor } from "../system/process/executables.js";
import { runProcess } from "../system/process/run-process.js";
import { log, type TaskEvent } from "../task/events.js";
import type { Overage } from "../task/ports.js";
import type { CliEvent } from "./cli-event.js";
import { advance, isUnpriced, NEW_EXCHANGE, type Outgoing } from "./exchange.js";
import { argsOf, environmentOf, type Launch } from "./launch.js";
import { outcomeOf, silence, type Outcome, type Silence, type SilenceLimits } from "./outcome.js";
import { cliEvents } from "./stream.js";
import { settingsFiles, withSettingsEnv } from "./user-settings.js";

export interface ProcessControls {
  marker: string;
  /** The opening, then steering and answers. */
  outgoing$: Observable<Outgoing>;
  halt$: Observable<unknown>;
  silenceLimits: SilenceLimits;
  onOutput: () => void;
}

// How long to wait for the cost before ending the CLI. A healthy one answers in a few milliseconds.
const LAST_READING_MS = 1000;
// Ask for the cost again this long after a step: a slow tool can start just before the cost is known.
const LATE_READING_MS = 1000;

const SILENCE_NOTES: Record<Silence, string> = {
  stalled: "no output for too long: ending the CLI",
  background: "a background command is still running, and quiet: ending it",
  lingering: "the CLI did not exit after its result: ending it",
};

/** One CLI process from its start to its outcome, as a task's events. */
export const runClaude = (
  launch: Launch,
  controls: ProcessControls,
): Observable<TaskEvent | Overage | Outcome> =>
  defer(() => {
    // These close the loop from the process's output back to its input.
    const exchange$ = new BehaviorSubject(NEW_EXCHANGE);
    const stdin$ = new Subject<string>();
    const output$ = new Subject<void>();
    const end$ = new ReplaySubject<void>(1);
    let silenced: Silence | undefined;

    const step$ = new Subject<CliEvent>();
    const ending$ = new Subject<void>();
    const apply = (input: CliEvent | Outgoing): (TaskEvent | Overage)[] => {
      const { exchange, events = [], lines = [] } = advance(exchange$.value, input, launch);
      lines.forEach((line) => stdin$.next(line));
      if (!exchange.open) stdin$.complete();
      if (exchange !== exchange$.value) exchange$.next(exchange);
      return events;
    };
    const onOutput = (): void => {
      controls.onOutput();
      output$.next();
    };

    const process$ = runProcess(
      {
        ...commandFor(launch.cli, argsOf(launch)),
        cwd: launch.directory,
        env: environmentOf(launch),
        marker: controls.marker,
        stdin$,
        end$,
      },
      (stdout$) =>
        cliEvents(stdout$.pipe(tap(onOutput)), {
          ...launch,
          env: withSettingsEnv(launch.env, settingsFiles(launch.env, [launch.directory])),
        }),
    );
    const silence$ = silence(exchange$, output$, controls.silenceLimits).pipe(
      concatMap((meaning): TaskEvent[] => {
        if (silenced) return [];
        silenced = meaning;
        ending$.next();
        return [{ type: "listening", open: false }, log(SILENCE_NOTES[meaning])];
      }),
    );

    const lastReading$ = merge(ending$, controls.halt$).pipe(
      take(1),
      concatMap(() => {
        apply({ type: "last_call" });
        const answered$ = exchange$.pipe(filter(({ lastReading }) => lastReading !== "awaited"));
        return merge(answered$, timer(LAST_READING_MS)).pipe(take(1));
      }),
      tap(() => end$.next()),
    );
    return merge(
      merge(process$, controls.outgoing$).pipe(
        concatMap((input): (TaskEvent | Overage | Outcome)[] => {
          if (input.type === "spawn") return [{ ...input, type: "spawned", role: "agent" }];
          if (input.type === "step") step$.next(input);
          if (input.type !== "exit") return apply(input);
          return [
            { type: "exited", isUnpriced: isUnpriced(exchange$.value) || undefined },
            outcomeOf(exchange$.value, input, silenced, launch),
          ];
        }),
      ),
      silence$,
      merge(lastReading$, step$.pipe(debounceTime(LATE_READING_MS), tap(apply))).pipe(ignoreElements()),
    ).pipe(takeWhile((event) => event.type !== "outcome", true));
  });
