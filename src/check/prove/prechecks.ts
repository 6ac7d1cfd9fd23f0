import { AsyncSubject, type Observable } from "rxjs";
import type { CheckOutcome } from "../../task/events.js";

const REMEMBERED = 200;
// What a check says also depends on things outside the files, such as a database that was down.
const REMEMBERED_MS = 3600_000;

/** The outcomes of checks on starting files, so that tasks which start alike run theirs once. */
export class Prechecks {
  private readonly outcomes = new Map<
    string,
    { at: number; outcome$: AsyncSubject<CheckOutcome | undefined> }
  >();

  /** Waits for a run that is under way. Gives nothing if there is none, or it came to nothing. */
  known(key: string): Observable<CheckOutcome | undefined> | undefined {
    const entry = this.outcomes.get(key);
    return entry && Date.now() - entry.at < REMEMBERED_MS ? entry.outcome$ : undefined;
  }

  /** Returns the function by which the run reports its outcome. */
  begin(key: string): (outcome: CheckOutcome | undefined) => void {
    const outcome$ = new AsyncSubject<CheckOutcome | undefined>();
    this.outcomes.delete(key);
    this.outcomes.set(key, { at: Date.now(), outcome$ });
    for (const old of [...this.outcomes.keys()].slice(0, -REMEMBERED)) this.outcomes.delete(old);
    return (outcome) => {
      if (!outcome) this.outcomes.delete(key);
      outcome$.next(outcome);
      outcome$.complete();
    };
  }
}
