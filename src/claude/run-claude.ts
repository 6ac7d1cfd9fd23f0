import {
  BehaviorSubject,
  concatMap,
  defer,
  ignoreElements,
  merge,
  type Observable,
  ReplaySubject,
  Subject,
  takeWhile,
  tap,
} from "rxjs";
import { commandFor } from "../process/executables.js";
import { runProcess } from "../process/run-process.js";
import { log, type TaskEvent } from "../task/events.js";
import type { CliEvent } from "./cli-event.js";
import { advance, NEW_EXCHANGE, type Outgoing } from "./exchange.js";
import { argsOf, environmentOf, type Launch } from "./launch.js";
import { type Outcome, outcomeOf } from "./outcome.js";
import { type SilenceLimits, type Silence, silence } from "./silence.js";
import { cliEvents } from "./stream.js";

export interface ProcessControls {
  marker: string;
  /** The opening, then steering and answers. */
  outgoing$: Observable<Outgoing>;
  halt$: Observable<unknown>;
  silenceLimits: SilenceLimits;
  onOutput: () => void;
}

const SILENCE_NOTES: Record<Silence, string> = {
  stalled: "no output for too long: ending the CLI",
  background: "a background command is still running, and quiet: ending it",
  lingering: "the CLI did not exit after its result: ending it",
};

/** One CLI process from its start to its outcome, as a task's events. */
export const runClaude = (launch: Launch, controls: ProcessControls): Observable<TaskEvent | Outcome> =>
  defer(() => {
    // These close the loop from the process's output back to its input.
    const exchange$ = new BehaviorSubject(NEW_EXCHANGE);
    const stdin$ = new Subject<string>();
    const output$ = new Subject<void>();
    const end$ = new ReplaySubject<void>(1);
    let silenced: Silence | undefined;

    const apply = (input: CliEvent | Outgoing): TaskEvent[] => {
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
      (stdout$) => cliEvents(stdout$.pipe(tap(onOutput)), launch),
    );
    const silence$ = silence(exchange$, output$, controls.silenceLimits).pipe(
      concatMap((meaning): TaskEvent[] => {
        if (silenced) return [];
        silenced = meaning;
        end$.next();
        return [{ type: "listening", open: false }, log(SILENCE_NOTES[meaning])];
      }),
    );

    return merge(
      merge(process$, controls.outgoing$).pipe(
        concatMap((input): (TaskEvent | Outcome)[] => {
          if (input.type === "spawn") return [{ ...input, type: "spawned", role: "agent" }];
          if (input.type !== "exit") return apply(input);
          return [{ type: "exited" }, outcomeOf(exchange$.value, input, silenced, launch)];
        }),
      ),
      silence$,
      controls.halt$.pipe(
        tap(() => end$.next()),
        ignoreElements(),
      ),
    ).pipe(takeWhile((event) => event.type !== "outcome", true));
  });
