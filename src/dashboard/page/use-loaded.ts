import { useEffect, useRef, useState } from "preact/hooks";

export interface Loaded<T> {
  value?: T;
  problem?: string;
  reload: () => void;
}

/** Loads again whenever `version` changes, one load at a time, and shows the last value meanwhile. */
export function useLoaded<T>(load: () => Promise<T>, version: unknown): Loaded<T> {
  const [loaded, setLoaded] = useState<Omit<Loaded<T>, "reload">>({});
  const own = useRef({ load, isLoading: false, isStale: false }).current;
  own.load = load;
  const reload = (): void => {
    own.isStale = own.isLoading;
    if (own.isLoading) return;
    own.isLoading = true;
    own
      .load()
      .then(
        (value) => setLoaded({ value }),
        (error: Error) => setLoaded(({ value }) => ({ value, problem: error.message })),
      )
      .finally(() => {
        own.isLoading = false;
        if (own.isStale) reload();
      });
  };
  useEffect(reload, [version]);
  return { ...loaded, reload };
}
