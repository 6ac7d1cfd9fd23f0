/** Lets work on the same key take turns, in the order asked. */
export class Turns {
  private readonly last = new Map<string, Promise<unknown>>();

  take<T>(key: string, work: () => Promise<T>): Promise<T> {
    const result = (this.last.get(key) ?? Promise.resolve()).then(work);
    const done: Promise<unknown> = result
      .catch(() => undefined)
      .then(() => this.last.get(key) === done && this.last.delete(key));
    this.last.set(key, done);
    return result;
  }

  get isBusy(): boolean {
    return this.last.size > 0;
  }
}
