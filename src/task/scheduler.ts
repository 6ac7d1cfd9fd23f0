import {
  asapScheduler,
  asyncScheduler,
  auditTime,
  filter,
  firstValueFrom,
  interval,
  map,
  merge,
  startWith,
  Subject,
  tap,
  type Observable,
  type Subscription,
} from "rxjs";
import { messageOf } from "../system/failure.js";
import type { Environment } from "../system/process/environment.js";
import { planOf } from "./dependencies.js";
import type { TaskEvent } from "./events.js";
import type { LiveTask } from "./live-task.js";
import type { Settings, SettingsSource } from "./settings.js";
import { startOrder, spentOn, type Candidate } from "./start-order.js";
import { isOver } from "./state.js";
import type { TaskStore } from "./store/task-store.js";

// A timer set for a reset would not count the time that a laptop sleeps, so the clock is read instead.
const CLOCK_MS = 500;

export interface SchedulerPorts {
  store: Pick<TaskStore, "live" | "liveStates" | "rows" | "change$" | "emit">;
  settings: SettingsSource;
  accountOf: (env: Environment) => string;
  /** The task's pipeline. A task that only has to be ended gets no environment. */
  run: (task: LiveTask, env: Environment | undefined) => Observable<TaskEvent>;
}

/** Decides again who runs whenever a task or a setting changes, and runs the tasks that get a slot. */
export class Scheduler {
  /** Each task's environment, by its id. It holds credentials, so it never reaches the disk. */
  private readonly clients = new Map<string, { env: Environment; account: string }>();
  private readonly runs = new Map<string, { hasSlot: boolean }>();
  /** For each account, the last task that ran into paid overage. */
  private readonly inOverage = new Map<string, Candidate>();
  private readonly attached = new Set<string>();
  private readonly input$ = new Subject<void>();
  private readonly decided$ = new Subject<void>();
  private last = { served: [] as string[], validUntil: Infinity, spent: 0 };
  private isStale = false;
  private isOpen = false;

  private readonly entered$ = new Subject<void>();

  /** The environment of each task that has one: now, when a task gets one, and when the last has gone. */
  readonly environments$: Observable<Map<string, Environment>> = this.entered$.pipe(
    startWith(undefined),
    map(() => new Map([...this.clients].map(([id, { env }]) => [id, env]))),
  );

  constructor(private readonly ports: SchedulerPorts) {}

  /** Nothing gets a slot before `open`. */
  start(): Subscription {
    const { store, settings } = this.ports;
    const clock$ = interval(CLOCK_MS).pipe(
      map(() => asyncScheduler.now()),
      filter((now) => now >= this.last.validUntil || spentOn(store.rows, now) !== this.last.spent),
    );
    return merge(
      store.change$.pipe(filter(({ kind }) => kind === "status")),
      settings.change$,
      this.input$,
      clock$,
    )
      .pipe(
        tap(() => (this.isStale = true)),
        auditTime(0, asapScheduler),
      )
      .subscribe(() => {
        this.isStale = false;
        this.decide();
        this.decided$.next();
      });
  }

  get active(): number {
    return this.runs.size;
  }

  /** Whether some task can go on without a client's help, or a person is at work on one. */
  get hasWork(): boolean {
    const isQueued = (id: string): boolean => this.ports.store.rows.get(id)?.status === "queued";
    return this.runs.size + this.attached.size > 0 || [...this.clients.keys()].some(isQueued);
  }

  open(): void {
    this.isOpen = true;
    this.input$.next();
  }

  /** Starts nothing more. */
  close(): void {
    this.isOpen = false;
  }

  /** The tasks are to run in this environment. */
  enter(tasks: LiveTask[], env: Environment): void {
    const client = { env, account: this.ports.accountOf(env) };
    for (const { id } of tasks) this.clients.set(id, client);
    if (tasks.length > 0) this.entered$.next();
    this.input$.next();
  }

  /**
   * Gives a client's environment to the project's recovered tasks that would bill the same account. A plan waits
   * for `resume`, or for a follow-up to one of its conversations, which `continued` names.
   */
  offer(project: string, env: Environment, continued = ""): void {
    const orphans = this.orphansOf(project);
    if (orphans.length === 0) return;
    const landings = this.ports.store.liveStates().filter(({ spec }) => spec.landing);
    const own = this.ports.accountOf(env);
    const takes = ({ state: { spec } }: LiveTask): boolean =>
      [undefined, planOf(landings, continued)].includes(planOf(landings, spec.conversation)) &&
      (spec.kind === "verify" || (spec.account ?? own) === own);
    this.enter(orphans.filter(takes), env);
  }

  environmentOf(id: string): Environment | undefined {
    return this.clients.get(id)?.env;
  }

  /** The project's tasks that were recovered from disk, and so have no environment. */
  orphansOf(project: string): LiveTask[] {
    return [...this.ports.store.live.values()].filter(
      ({ id, state }) => state.spec.project === project && !state.ending && !this.clients.has(id),
    );
  }

  /** Keeps tasks off a conversation until the returned function is called. */
  attach(conversation: string): () => void {
    this.attached.add(conversation);
    return () => {
      this.attached.delete(conversation);
      this.input$.next();
    };
  }

  isAttached(conversation: string): boolean {
    return this.attached.has(conversation);
  }

  /** Resolves once the scheduler has acted on all changes so far, and the condition holds. */
  decided(condition = (): boolean => true): Promise<void> {
    return firstValueFrom(
      this.decided$.pipe(
        startWith(undefined),
        filter(() => !this.isStale && condition()),
      ),
    );
  }

  /** Resolves once nothing runs. */
  settled(): Promise<void> {
    return this.decided(() => this.runs.size === 0);
  }

  private decide(): void {
    const { store } = this.ports;
    for (const task of [...store.live.values()])
      if (task.state.ending && !this.runs.has(task.id)) this.begin(task, false);
    if (!this.isOpen) return;

    const tasks = new Map(store.live);
    const live = [...tasks.values()].map(({ id, state }) => ({
      state,
      run: this.runs.get(id),
      account: this.clients.get(id)?.account,
      isAttached: this.attached.has(state.spec.conversation),
    }));
    const now = asyncScheduler.now();
    const served = live.length > 0 ? this.last.served : [];
    for (const task of live)
      if (task.account && task.state.pause?.isOverage) this.inOverage.set(task.account, task);
    const next = startOrder(
      { live, inOverage: [...this.inOverage.values()], rows: store.rows, served },
      this.settingsOrFault(),
      now,
    );
    this.last = { served: next.served, validUntil: next.validUntil, spent: spentOn(store.rows, now) };
    for (const task of next.start.flatMap((id) => tasks.get(id) ?? [])) this.begin(task, true);
    for (const task of next.land.flatMap((id) => tasks.get(id) ?? [])) this.begin(task, false);
    for (const [id, reason] of next.waiting) {
      const { activity, resumeAt } = tasks.get(id)?.state.waiting ?? {};
      if (activity !== reason.activity || resumeAt !== reason.resumeAt)
        store.emit(id, { type: "waiting", ...reason });
    }
  }

  private settingsOrFault(): Settings | Error {
    try {
      return this.ports.settings.strict();
    } catch (error) {
      return new Error(messageOf(error));
    }
  }

  /** This subscription is the only way out of a task's pipeline. */
  private begin(task: LiveTask, hasSlot: boolean): void {
    const { id } = task;
    this.runs.set(id, { hasSlot });
    this.ports.run(task, this.clients.get(id)?.env).subscribe({
      next: (event) => {
        this.ports.store.emit(id, event);
        // Its worktree is ready, which a plan's landing may be waiting for.
        if (event.type === "baseline" && task.state.worktree) this.input$.next();
      },
      complete: () => {
        this.runs.delete(id);
        if (isOver(task.state) && this.clients.delete(id) && this.clients.size === 0) this.entered$.next();
        this.input$.next();
      },
    });
  }
}
