import { map, NEVER, timer } from "rxjs";
import { CheckLock } from "../../src/check/check-lock.js";
import { marbles } from "./marbles.js";

/** Each check takes three frames. */
function playing(checks) {
  marbles(({ expectObservable, hot }) => {
    const lock = new CheckLock();
    const work = () => timer(3).pipe(map(() => "x"));
    for (const [asks, ends, { project = "p", isAlone = false, halt } = {}] of checks)
      expectObservable(lock.hold(project, isAlone, halt ? hot(halt) : NEVER, work), asks).toBe(ends);
  });
}
const ALONE = { isAlone: true };

describe("the check lock", () => {
  it("runs checks side by side", () =>
    playing([
      ["^", "---(x|)"],
      ["--^", "-----(x|)"],
      ["------^", "---------(x|)"],
    ]));

  it("lets one run alone after those under way, and before those that ask later", () =>
    playing([
      ["^", "---(x|)"],
      ["-^", "------(x|)", ALONE],
      ["--^", "---------(x|)"],
      ["--^", "---------(x|)"],
    ]));

  it("keeps projects apart", () =>
    playing([
      ["^", "---(x|)", ALONE],
      ["^", "---(x|)", { project: "other" }],
    ]));

  it("never runs one that halts while it waits, nor holds others for it", () =>
    playing([
      ["^", "---(x|)"],
      ["^", "-|", { ...ALONE, halt: "-x" }],
      ["^", "----(x|)"],
    ]));

  it("is held until a check that halts has wound down", () =>
    playing([
      ["^", "---(x|)", { halt: "-x" }],
      ["^", "------(x|)", ALONE],
    ]));

  it("is let go by one that is dropped", () =>
    playing([
      ["^!", "", ALONE],
      ["^", "----(x|)"],
    ]));
});
