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

export interface Connections {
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
export const runClaude = (launch: Launch, connections: Connections): Observable<TaskEvent | Outcome> =>
  defer(() => {
    // These three close the loop from the process's output back to its input.
    const exchange$ = new BehaviorSubject(NEW_EXCHANGE);
    const stdin$ = new Subject<string>();
    const silenced$ = new BehaviorSubject<Silence | undefined>(undefined);
    const output$ = new Subject<void>();
    const end$ = new ReplaySubject<void>(1);

    const play = (input: CliEvent | Outgoing): TaskEvent[] => {
      const { exchange, events = [], lines = [] } = advance(exchange$.value, input, launch);
      lines.forEach((line) => stdin$.next(line));
      if (!exchange.open) stdin$.complete();
      if (exchange !== exchange$.value) exchange$.next(exchange);
      return events;
    };
    const heard = (): void => {
      connections.onOutput();
      output$.next();
    };

    const process$ = runProcess(
      {
        ...commandFor(launch.cli, argsOf(launch)),
        cwd: launch.directory,
        env: environmentOf(launch),
        marker: connections.marker,
        stdin$,
        end$,
      },
      (stdout$) => cliEvents(stdout$.pipe(tap(heard)), launch),
    );
    const silence$ = silence(exchange$, output$, connections.silenceLimits).pipe(
      concatMap((meaning): TaskEvent[] => {
        if (silenced$.value) return [];
        silenced$.next(meaning);
        end$.next();
        return [{ type: "listening", open: false }, log(SILENCE_NOTES[meaning])];
      }),
    );

    return merge(
      merge(process$, connections.outgoing$).pipe(
        concatMap((input): (TaskEvent | Outcome)[] => {
          if (input.type === "spawn") return [{ ...input, type: "spawned", role: "agent" }];
          if (input.type !== "exit") return play(input);
          return [{ type: "exited" }, outcomeOf(exchange$.value, input, silenced$.value, launch)];
        }),
      ),
      silence$,
      connections.halt$.pipe(
        tap(() => end$.next()),
        ignoreElements(),
      ),
    ).pipe(takeWhile((event) => event.type !== "outcome", true));
  });
