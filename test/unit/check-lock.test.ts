import { expect } from "chai";
import { map, NEVER, timer } from "rxjs";
import { CheckLock } from "../../src/check/check-lock.js";
import { marbles } from "./marbles.js";

/** Each check takes three frames, and ends with "c" if it had company and "a" if not. */
function playing(checks) {
  marbles(({ expectObservable, hot }) => {
    const lock = new CheckLock();
    const work = (hadCompany) => timer(3).pipe(map(() => (hadCompany() ? "c" : "a")));
    for (const [asks, ends, { project = "p", isAlone = false, halt } = {}] of checks)
      expectObservable(lock.hold(project, isAlone, halt ? hot(halt) : NEVER, work), asks).toBe(ends);
  });
}
const ALONE = { isAlone: true };

describe("the check lock", () => {
  it("runs checks side by side, and tells those that overlapped", () =>
    playing([
      ["^", "---(c|)"],
      ["--^", "-----(c|)"],
      ["------^", "---------(a|)"],
    ]));

  it("lets one run alone after those under way, and before those that ask later", () =>
    playing([
      ["^", "---(a|)"],
      ["-^", "------(a|)", ALONE],
      ["--^", "---------(c|)"],
      ["--^", "---------(c|)"],
    ]));

  it("keeps projects apart", () =>
    playing([
      ["^", "---(a|)", ALONE],
      ["^", "---(a|)", { project: "other" }],
    ]));

  it("never runs one that halts while it waits, nor holds others for it", () =>
    playing([
      ["^", "---(c|)"],
      ["^", "-|", { ...ALONE, halt: "-x" }],
      ["^", "----(c|)"],
    ]));

  it("is held until a check that halts has wound down", () =>
    playing([
      ["^", "---(a|)", { halt: "-x" }],
      ["^", "------(a|)", ALONE],
    ]));

  it("is let go by one that is dropped", () =>
    playing([
      ["^!", "", ALONE],
      ["^", "----(a|)"],
    ]));
});
