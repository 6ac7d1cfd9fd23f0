/** What `work` returns, or nothing if it throws. For a fault that means no more than that. */
export function orNothing<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
