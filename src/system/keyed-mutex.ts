import { once } from "node:events";

/** Runs work on the same key one at a time, in the order asked. */
export class KeyedMutex {
  private readonly last = new Map<string, Promise<void>>();

  /** Resolves to the function that unlocks it. The signal ends a wait for it. */
  async lock(key: string, signal?: AbortSignal): Promise<() => void> {
    const earlier = this.last.get(key);
    let release = (): void => undefined;
    const done = new Promise<void>((resolve) => (release = resolve));
    const unlock = (): void => {
      if (this.last.get(key) === done) this.last.delete(key);
      release();
    };
    this.last.set(key, done);
    if (!earlier) return unlock;
    const aborted = signal && (signal.aborted ? Promise.resolve() : once(signal, "abort"));
    if (await Promise.race([earlier.then(() => true), ...(aborted ? [aborted.then(() => false)] : [])]))
      return unlock;
    void earlier.then(unlock);
    throw new Error("It was stopped while it waited for other work on the same files.");
  }

  async run<T>(key: string, work: () => Promise<T>): Promise<T> {
    const unlock = await this.lock(key);
    try {
      return await work();
    } finally {
      unlock();
    }
  }

  /** Holds the lock from a generator's first step to its last. */
  async *during<T, R>(key: string, work: AsyncGenerator<T, R>, signal?: AbortSignal): AsyncGenerator<T, R> {
    const unlock = await this.lock(key, signal);
    try {
      return yield* work;
    } finally {
      unlock();
    }
  }

  get isBusy(): boolean {
    return this.last.size > 0;
  }
}
