import type { TestCount } from "../task/events.js";

// What test runners print as their summary. A run may print several, as a workspace does, and they are added up.

const numberOf = (word: string, text: string): number =>
  Number(new RegExp(`(\\d+) ${word}`).exec(text)?.[1] ?? 0);

const passedAndFailed = (text: string): TestCount => ({
  passed: numberOf("passed", text),
  failed: numberOf("failed", text) + numberOf("error", text),
});

const SUMMARIES: [line: RegExp, count: (text: string) => TestCount][] = [
  // node:test and TAP
  [/^(#|ℹ) pass +\d+$/, (text) => ({ passed: Number(/\d+/.exec(text)), failed: 0 })],
  [/^(#|ℹ) (fail|cancelled) +\d+$/, (text) => ({ passed: 0, failed: Number(/\d+/.exec(text)) })],
  // mocha
  [
    /^\d+ (passing \(\w+\)|failing)$/,
    (text) => ({ passed: numberOf("passing", text), failed: numberOf("failing", text) }),
  ],
  // jest and vitest
  [/^Tests:? +\d+ (passed|failed|skipped|todo|total)/, passedAndFailed],
  // cargo
  [/^test result: (ok|FAILED)\./, passedAndFailed],
  // pytest
  [
    /^(=+ )?(\d+ (passed|failed|skipped|deselected|xfailed|xpassed|warnings?|errors?)(, \d+ [a-z ]+)*|no tests ran) in [\d.]+ ?s/,
    passedAndFailed,
  ],
  // unittest gives the total, and then those that did not pass
  [/^Ran \d+ tests? in [\d.]+s$/, (text) => ({ passed: numberOf("test", text), failed: 0 })],
  [
    /^(OK|FAILED) \([a-z ]+=\d+(, [a-z ]+=\d+)*\)$/,
    (text) => {
      const count = (word: string): number =>
        Number(new RegExp(`(?:\\(|, )${word}=(\\d+)`).exec(text)?.[1] ?? 0);
      const failed = count("failures") + count("errors") + count("unexpected successes");
      return { passed: -failed - count("skipped"), failed };
    },
  ],
];

/** What `pnpm -r` puts before each line of a package's test script. */
const PACKAGE_PREFIX = /^\S+ test[\w:-]*: /;

const add = (a: TestCount | undefined, b: TestCount): TestCount => ({
  // One of unittest's tests can fail several times, in its subtests.
  passed: Math.max(0, (a?.passed ?? 0) + b.passed),
  failed: (a?.failed ?? 0) + b.failed,
});

const one = (passed: boolean): TestCount => ({ passed: Number(passed), failed: Number(!passed) });

/** Counts the tests in a check's output, a line at a time. */
export class TestCounter {
  private summaries: TestCount | undefined;
  // Go and plain TAP have no totals. Go names its tests only with -v, and otherwise its packages.
  private goTests: TestCount | undefined;
  private goPackages: TestCount | undefined;
  private tapPoints: TestCount | undefined;
  private hasTapPlan = false;
  private isGoVerbose = false;

  add(line: string): void {
    const text = line.replace(PACKAGE_PREFIX, "").trim();
    const summary = SUMMARIES.find(([pattern]) => pattern.test(text));
    if (summary) this.summaries = add(this.summaries, summary[1](text));
    else if (text.startsWith("=== RUN")) this.isGoVerbose = true;
    else if (/^--- (PASS|FAIL): /.test(text))
      this.goTests = add(this.goTests, one(text.includes("--- PASS")));
    else if (/^(ok|FAIL) *\t\S+[\t ]/.test(line) && !line.includes("no tests to run"))
      this.goPackages = add(this.goPackages, one(line.startsWith("ok")));
    else if (/^1\.\.\d+/.test(line)) this.hasTapPlan = true;
    else if (/^(not )?ok\b/.test(line) && !/# *(skip|todo)/i.test(line))
      this.tapPoints = add(this.tapPoints, one(line.startsWith("ok")));
  }

  /** Nothing for a runner that is not known, or that never got to its summary. */
  get total(): TestCount | undefined {
    const go = this.goPackages && (this.isGoVerbose ? (this.goTests ?? this.goPackages) : this.goPackages);
    const others =
      this.summaries ?? (this.hasTapPlan ? (this.tapPoints ?? { passed: 0, failed: 0 }) : undefined);
    return go ? add(others, go) : others;
  }
}
