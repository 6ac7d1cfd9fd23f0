import { AsyncSubject, type Observable } from "rxjs";
import type { TaskSpec } from "../task/events.js";
import { hasPassed, type CheckResult } from "./result.js";

// Each may hold the names of many thousands of tests.
const REMEMBERED = 20;
// What a check says also depends on things outside the files, such as the date.
const REMEMBERED_MS = 3600_000;

export const startKey = (tree: string, { directory, options }: TaskSpec, scripts: string[]): string =>
  JSON.stringify([tree, directory, options.setup, scripts, options.test_report]);

interface Entry {
  result?: CheckResult;
  result$: AsyncSubject<CheckResult | undefined>;
  endedAt?: number;
}

/** The results of checks on starting files, so that tasks which start alike run theirs once. A landing adds those of the tip that it makes. */
export class StartingRuns {
  private readonly entries = new Map<string, Entry>();

  /**
   * Waits for a run that is under way. Gives nothing if there is none, or it came to nothing. A failure holds only
   * for the tasks that existed by then: whoever asks later may have started the database that was down.
   */
  known(key: string, askedAt: number): Observable<CheckResult | undefined> | undefined {
    const { result$, endedAt = Infinity, result } = this.entries.get(key) ?? {};
    const hasFailed = result && !hasPassed(result);
    const isCurrent = Date.now() - endedAt < REMEMBERED_MS && !(hasFailed && askedAt > endedAt);
    return isCurrent ? result$ : undefined;
  }

  /** The same without waiting. */
  ended(key: string, askedAt: number): CheckResult | undefined {
    return this.known(key, askedAt) && this.entries.get(key)?.result;
  }

  /** Returns the function by which the run reports its result. */
  begin(key: string): (result: CheckResult | undefined) => void {
    const entry: Entry = { result$: new AsyncSubject() };
    this.entries.delete(key);
    this.entries.set(key, entry);
    for (const old of [...this.entries.keys()].slice(0, -REMEMBERED)) this.entries.delete(old);
    return (result) => {
      entry.endedAt = result ? Date.now() : -Infinity;
      entry.result = result;
      entry.result$.next(result);
      entry.result$.complete();
    };
  }
}
