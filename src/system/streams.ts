import { defer, mergeAll, type Observable, type ObservableInput } from "rxjs";

/** A stream that has to look something up before it knows what it is. */
export const deferAsync = <T>(make: () => Promise<ObservableInput<T>>): Observable<T> =>
  defer(make).pipe(mergeAll());
