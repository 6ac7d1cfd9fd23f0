import {
  BehaviorSubject,
  concat,
  filter,
  map,
  observeOn,
  queueScheduler,
  ReplaySubject,
  scan,
  share,
  Subject,
  take,
  takeWhile,
  type Observable,
} from "rxjs";
import type { LogLine, Stamped, TaskEvent } from "./events.js";
import { reduce } from "./reduce.js";
import { isHalted, type TaskState } from "./state.js";

export const REPLAY_LINES = 100;

/** What a stage may do with its task: read it and follow it. */
export type ReadonlyTask = Pick<LiveTask, "id" | "state" | "state$" | "event$" | "halt$">;

/** A task that has not ended. Its events fan out three ways: to the journal, its state and its log buffer. */
export class LiveTask {
  readonly id: string;
  readonly event$: Observable<Stamped>;
  readonly state$: Observable<TaskState>;
  readonly log$: Observable<LogLine>;
  /** When its process last wrote anything, thinking included. */
  lastOutputAt = Date.now();

  private readonly input$ = new Subject<Stamped>();
  private current: TaskState;

  constructor(state: TaskState, journal: (event: Stamped) => void, earlierLog: LogLine[] = []) {
    this.id = state.spec.id;
    this.current = state;
    const state$ = (this.state$ = new BehaviorSubject(state));
    const log$ = (this.log$ = new ReplaySubject<LogLine>(REPLAY_LINES));
    this.event$ = this.input$.pipe(
      // A subscriber may itself emit; queueing keeps the order the same for all of them.
      observeOn(queueScheduler),
      takeWhile(({ type }) => type !== "ended", true),
      share({ resetOnComplete: false }),
    );

    this.input$.subscribe(journal);
    this.input$.pipe(scan(reduce, state)).subscribe((next) => (this.current = next));
    this.event$.pipe(map(() => this.current)).subscribe(state$);
    const line$ = this.event$.pipe(
      filter((event) => event.type === "log"),
      map(({ n = 0, text }) => ({ n, text })),
    );
    concat(earlierLog, line$).subscribe(log$);
  }

  get state(): TaskState {
    return this.current;
  }

  /** Fires once, when the task's processes should end. */
  get halt$(): Observable<void> {
    return this.state$.pipe(
      // Reads the newest state: the one in the queue may be from before a usage limit sent the task back.
      filter(() => isHalted(this.current)),
      take(1),
      map(() => undefined),
    );
  }

  stamp(event: TaskEvent): Stamped {
    const [n, at] = [this.current.logCount + 1, Date.now()];
    // The journal's reader knows a log line by its first two keys.
    if (event.type === "log") return { type: "log", n, text: event.text, at };
    return { ...event, at };
  }

  push(event: Stamped): void {
    this.input$.next(event);
  }

  /** A snapshot of the log buffer. */
  recentLog(): LogLine[] {
    const lines: LogLine[] = [];
    this.log$.subscribe((line) => lines.push(line)).unsubscribe();
    return lines;
  }

  /** The log from now on. */
  get newLines$(): Observable<LogLine> {
    const { logCount } = this.current;
    return this.log$.pipe(filter(({ n }) => n > logCount));
  }
}
