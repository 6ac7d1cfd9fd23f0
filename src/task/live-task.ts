import {
  BehaviorSubject,
  filter,
  map,
  type Observable,
  observeOn,
  queueScheduler,
  ReplaySubject,
  scan,
  Subject,
  take,
  tap,
} from "rxjs";
import type { Stamped, TaskEvent } from "./events.js";
import { reduce } from "./reduce.js";
import { isHalted, isOver, type TaskState } from "./state.js";

export const REPLAY_LINES = 100;

export interface LogLine {
  n: number;
  text: string;
}

/** A task that has not ended: its events, their fold, and its log buffer. */
export class LiveTask {
  readonly id: string;
  readonly events$: Observable<Stamped>;
  readonly state$: Observable<TaskState>;
  readonly log$: Observable<LogLine>;
  /** When its process last wrote anything, thinking included. */
  lastOutputAt = Date.now();

  private readonly input$ = new Subject<Stamped>();
  private current: TaskState;

  constructor(state: TaskState, earlierLog: LogLine[] = []) {
    this.id = state.spec.id;
    this.current = state;
    const events$ = (this.events$ = new Subject<Stamped>());
    const state$ = (this.state$ = new BehaviorSubject(state));
    const log$ = (this.log$ = new ReplaySubject<LogLine>(REPLAY_LINES));
    earlierLog.forEach((line) => log$.next(line));

    this.input$
      .pipe(
        scan((last, event) => ({ event, state: reduce(last.state, event) }), { state } as {
          event: Stamped;
          state: TaskState;
        }),
        tap((step) => (this.current = step.state)),
        // A subscriber may itself emit; queueing keeps the order the same for all of them.
        observeOn(queueScheduler),
      )
      .subscribe(({ event, state: next }) => {
        if (event.type === "log") log$.next({ n: next.logCount, text: event.text });
        events$.next(event);
        state$.next(next);
        if (isOver(next)) [log$, events$, state$].forEach((subject) => subject.complete());
      });
  }

  get state(): TaskState {
    return this.current;
  }

  /** Fires once, when the task's processes should end. */
  get halt$(): Observable<void> {
    return this.state$.pipe(
      // Reads the newest state, since a queued one may predate a restart after a usage limit.
      filter(() => isHalted(this.current)),
      take(1),
      map(() => undefined),
    );
  }

  stamp(event: TaskEvent): Stamped {
    const at = Date.now();
    return event.type === "log"
      ? { type: "log", n: this.current.logCount + 1, text: event.text, at }
      : { ...event, at };
  }

  push(event: Stamped): void {
    this.input$.next(event);
  }

  recentLog(): LogLine[] {
    const lines: LogLine[] = [];
    this.log$.subscribe((line) => lines.push(line)).unsubscribe();
    return lines;
  }
}
