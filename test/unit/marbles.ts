import { expect } from "chai";
import { TestScheduler } from "rxjs/testing";

export const SEEDED = { seed: 20, numRuns: 100 };

export function marbles(describe) {
  const scheduler = new TestScheduler((actual, expected) => expect(actual).to.eql(expected));
  scheduler.run((helpers) => void describe({ ...helpers, scheduler }));
}

/** All that a synchronous stream emits. */
export function collected(stream$) {
  const values = [];
  let ending;
  stream$.subscribe({
    next: (value) => values.push(value),
    error: (error) => (ending = error),
    complete: () => (ending = "complete"),
  });
  expect(ending).to.equal("complete");
  return values;
}
