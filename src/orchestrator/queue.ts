import { asapScheduler, auditTime, filter } from "rxjs";
import { accountOf } from "../claude/account.js";
import type { Environment } from "../process/marker.js";
import { type Waiting, waitingOutLimit } from "../task/events.js";
import { messageOf } from "../task/failure.js";
import type { LiveTask } from "../task/live-task.js";
import { spentBudget } from "./budget.js";
import type { Core } from "./core.js";
import { waitForOthers } from "./dependencies.js";
import { life } from "./stages/life.js";

interface Credentials {
  env: Environment;
  account: string;
}

const queued = (activity: string, resumeAt?: number): Waiting => ({ status: "queued", activity, resumeAt });

/** Decides which waiting task gets a slot, and says what each of the others waits for. */
export class Queue {
  /** Only ever in memory. A task recovered from disk has none until a client of its project connects. */
  private readonly credentials = new Map<string, Credentials>();
  private readonly lives = new Map<string, Promise<void>>();
  private readonly slots = new Set<string>();
  /** Projects with work, the one served longest ago first. */
  private readonly rota = new Set<string>();
  private isOpen = false;

  constructor(private readonly core: Core) {
    core.store.change$
      .pipe(
        filter(({ kind }) => kind === "status"),
        auditTime(0, asapScheduler),
      )
      .subscribe(() => this.pump());
  }

  get active(): number {
    return this.lives.size;
  }

  /** Whether some task can go on without a client's help. */
  get hasWork(): boolean {
    return (
      this.lives.size > 0 ||
      [...this.credentials.keys()].some((id) => this.core.store.rows.get(id)?.status === "queued")
    );
  }

  get hasOrphans(): boolean {
    return this.core.store.live.size > this.credentials.size;
  }

  open(): void {
    this.isOpen = true;
    this.pump();
  }

  /** Starts nothing more. */
  close(): void {
    this.isOpen = false;
  }

  enter(tasks: LiveTask[], env: Environment): void {
    const credentials = { env, account: accountOf(env) };
    for (const { id } of tasks) this.credentials.set(id, credentials);
    this.pump();
  }

  adopt(project: string, env: Environment): void {
    const orphans = [...this.core.store.live.values()].filter(
      ({ id, state }) => state.spec.project === project && !this.credentials.has(id),
    );
    if (orphans.length > 0) this.enter(orphans, env);
  }

  async settled(): Promise<void> {
    while (this.lives.size > 0) await Promise.all(this.lives.values());
  }

  pump(): void {
    // One task becoming blocked or free can do the same to those after it.
    while (this.pass());
  }

  private pass(): boolean {
    const { store } = this.core;
    const idle = [...store.live.values()].filter(({ id }) => !this.lives.has(id));
    for (const task of idle) if (task.state.ending) this.begin(task, false);
    const waiting = idle.filter(({ state }) => !state.ending);
    if (waiting.length === 0 || !this.isOpen) return false;

    const { free, stoppage } = this.capacity();
    const holds = this.usageHolds();
    const reasons = new Map(waiting.map((task) => [task, this.obstacleTo(task, holds) ?? stoppage]));
    const ready = waiting.filter((task) => !reasons.get(task));
    for (let slot = 0; slot < free && ready.length > 0; slot++) {
      const task = this.takeNext(ready);
      reasons.delete(task);
      this.begin(task, true);
    }

    let statusChanged = false;
    for (const [{ id, state }, reason = queued("waiting for a free slot (max_concurrent)")] of reasons) {
      statusChanged ||= state.waiting?.status !== reason.status;
      if (state.waiting?.activity !== reason.activity || state.waiting.resumeAt !== reason.resumeAt)
        store.emit(id, { type: "waiting", ...reason });
    }
    return statusChanged;
  }

  private capacity(): { free: number; stoppage?: Waiting } {
    try {
      const settings = this.core.settings.strict();
      const spent = spentBudget(this.core.store, settings);
      return {
        free: settings.max_concurrent - this.slots.size,
        stoppage: spent ? queued(`waiting for tomorrow: ${spent}`) : undefined,
      };
    } catch (error) {
      return { free: 0, stoppage: queued(`waiting for valid settings: ${messageOf(error)}`) };
    }
  }

  /** When each account's usage limit resets, by what its tasks were told. */
  private usageHolds(): Map<string | undefined, number> {
    const holds = new Map<string | undefined, number>();
    for (const { id, state } of this.core.store.live.values()) {
      const until = state.limitedUntil ?? 0;
      const account = this.credentials.get(id)?.account;
      if (account && until > Math.max(Date.now(), holds.get(account) ?? 0)) holds.set(account, until);
    }
    return holds;
  }

  private obstacleTo({ id, state }: LiveTask, holds: Map<string | undefined, number>): Waiting | undefined {
    const { store, attached } = this.core;
    const { conversation, options, resumedFrom } = state.spec;
    const others =
      state.startedAt === undefined && options.after ? waitForOthers(store, options.after) : undefined;
    if (others) return others;
    const account = this.credentials.get(id)?.account;
    if (!account) return queued("waiting for a client of its project to connect", state.waiting?.resumeAt);
    const earlier =
      resumedFrom && store.rows.conversation(conversation).find(({ endedAt }) => endedAt === undefined);
    if (earlier && earlier.id !== id) return queued(`waiting for ${earlier.id} to end`);
    if (attached.has(conversation)) return queued("waiting for the person who attached to this conversation");
    const resumeAt = holds.get(account);
    return resumeAt === undefined ? undefined : waitingOutLimit(resumeAt);
  }

  /** The oldest ready task of the project whose turn it is. */
  private takeNext(ready: LiveTask[]): LiveTask {
    const order = [...this.rota];
    const places = ready.map(({ state }) => order.indexOf(state.spec.project));
    const [task] = ready.splice(places.indexOf(Math.min(...places)), 1) as [LiveTask];
    this.rota.delete(task.state.spec.project);
    this.rota.add(task.state.spec.project);
    return task;
  }

  private begin(task: LiveTask, withSlot: boolean): void {
    const { id } = task;
    const { store } = this.core;
    const { promise, finish } = deferred();
    this.lives.set(id, promise);
    if (withSlot) this.slots.add(id);
    life({ core: this.core, task, env: this.credentials.get(id)?.env ?? process.env }).subscribe({
      next: (event) => store.emit(id, event),
      complete: () => {
        this.lives.delete(id);
        this.slots.delete(id);
        if (!store.live.has(id)) this.credentials.delete(id);
        if (store.live.size === 0) this.rota.clear();
        finish();
        queueMicrotask(() => this.pump());
      },
    });
  }
}

function deferred(): { promise: Promise<void>; finish: () => void } {
  let finish = (): void => undefined;
  const promise = new Promise<void>((resolve) => (finish = resolve));
  return { promise, finish };
}
