import { concatMap, defer, finalize, first, startWith, Subject, takeUntil, type Observable } from "rxjs";

interface Holder {
  project: string;
  isAlone: boolean;
}

/** A project's checks run side by side, but one can ask to run alone. They are served in the order asked. */
export class CheckLock {
  private holders: Holder[] = [];
  private readonly left$ = new Subject<void>();

  /** If `halt$` fires first, `work` never runs. */
  hold<T>(
    project: string,
    isAlone: boolean,
    halt$: Observable<unknown>,
    work: () => Observable<T>,
  ): Observable<T> {
    return defer(() => {
      const me = { project, isAlone };
      this.holders.push(me);
      const mayRun = (): boolean =>
        !this.holders
          .slice(0, this.holders.indexOf(me))
          .some((other) => other.project === project && (isAlone || other.isAlone));
      return this.left$.pipe(
        startWith(undefined),
        first(mayRun),
        takeUntil(halt$),
        concatMap(work),
        finalize(() => {
          this.holders = this.holders.filter((other) => other !== me);
          this.left$.next();
        }),
      );
    });
  }
}
