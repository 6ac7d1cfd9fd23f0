import { concatMap, defer, finalize, first, startWith, Subject, takeUntil, type Observable } from "rxjs";

interface Holder {
  project: string;
  isAlone: boolean;
  isRunning: boolean;
  hadCompany: boolean;
}

/** A project's checks run side by side, but one can ask to run alone. They are served in the order asked. */
export class CheckLock {
  private holders: Holder[] = [];
  private readonly left$ = new Subject<void>();

  /** `work` can ask whether another check has run beside it. If `halt$` fires first, it never runs. */
  hold<T>(
    project: string,
    isAlone: boolean,
    halt$: Observable<unknown>,
    work: (hadCompany: () => boolean) => Observable<T>,
  ): Observable<T> {
    return defer(() => {
      const me = { project, isAlone, isRunning: false, hadCompany: false };
      this.holders.push(me);
      const mayRun = (): boolean =>
        !this.holders
          .slice(0, this.holders.indexOf(me))
          .some((other) => other.project === project && (isAlone || other.isAlone));
      return this.left$.pipe(
        startWith(undefined),
        first(mayRun),
        takeUntil(halt$),
        concatMap(() => {
          for (const other of this.holders)
            if (other.project === project && other.isRunning) other.hadCompany = me.hadCompany = true;
          me.isRunning = true;
          return work(() => me.hadCompany);
        }),
        finalize(() => {
          this.holders = this.holders.filter((other) => other !== me);
          this.left$.next();
        }),
      );
    });
  }
}
