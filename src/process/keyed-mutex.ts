/** Runs work on the same key one at a time, in the order asked. */
export class KeyedMutex {
  private readonly last = new Map<string, Promise<void>>();

  /** Resolves to the function that unlocks it. */
  async lock(key: string): Promise<() => void> {
    const earlier = this.last.get(key);
    let unlock = (): void => undefined;
    const done = new Promise<void>((resolve) => (unlock = resolve));
    this.last.set(key, done);
    await earlier;
    return () => {
      if (this.last.get(key) === done) this.last.delete(key);
      unlock();
    };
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
  async *during<T, R>(key: string, work: AsyncGenerator<T, R>): AsyncGenerator<T, R> {
    const unlock = await this.lock(key);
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
