import { cargo, go } from "./compiled-runners.js";
import { jest, mocha, vitest } from "./js-runners.js";
import { nodeSpec, tap } from "./node-runners.js";
import { pytest, unittest } from "./python-runners.js";
import { Results, Tally } from "./tally.js";
import type { TestRun } from "./test-run.js";

const READERS = Object.entries({
  TAP: tap,
  "node:test": nodeSpec,
  mocha,
  jest,
  vitest,
  pytest,
  unittest,
  go,
  cargo,
});

/** `pnpm -r` puts a package's folder and script before each line, and Turborepo its name and task. */
const PREFIX = /^([\w.@][\w.@/\\-]{0,200})([ :])(?:[\w-]{1,30}:)?test[\w:-]{0,50}:(?: |$)/;
const MAX_PACKAGES = 1000;

/** Reads the tests in a check's output, a line at a time. Every reader sees every line, so runners add up. */
export class PrintedTests {
  private readonly results: Results;
  private readonly packages = new Map<string, ((line: string) => void)[]>();

  constructor(cwd: string) {
    this.results = new Results(cwd);
  }

  add(line: string): void {
    // The ends of a line say what it is, and no pattern should have to search more.
    const whole = (line.length > 1000 ? line.slice(0, 800) + line.slice(-200) : line).trimEnd();
    const [prefix = "", label = "", separator] = PREFIX.exec(whole) ?? [];
    const text = whole.slice(prefix.length);
    for (const read of this.readersOf(prefix.trimEnd(), label, separator === " " ? label : "")) read(text);
  }

  /** Nothing for an unknown runner, or a crash before any test. */
  get run(): TestRun | undefined {
    return this.results.run;
  }

  private readersOf(prefix: string, label: string, folder: string): ((line: string) => void)[] {
    let readers = this.packages.get(prefix);
    if (readers) return readers;
    if (prefix && this.packages.size >= MAX_PACKAGES) return this.readersOf("", "", "");
    readers = READERS.map(([runner, reader]) => reader(new Tally(this.results, runner, label, folder)));
    this.packages.set(prefix, readers);
    return readers;
  }
}
