export interface TestResult {
  /**
   * With its suites, joined by " > ". The same test has the same name in every run and in every checkout: no
   * durations, numbers of order, line numbers or absolute paths.
   */
  name: string;
  /** Relative to the directory that the command ran in, with slashes, where the runner says it. */
  file?: string;
  /** Todo, xfail, ignored and pending tests are skipped. */
  outcome: "passed" | "failed" | "skipped";
  /** For a failure: one line of why, such as "expected 3, got -1". */
  message?: string;
}

export interface TestRun {
  /** Those that the runner named, which may be only the failures. No suites. A name may occur twice. */
  tests: TestResult[];
  /** All tests, named or not. Suites and faults are left out wherever the output tells them apart. */
  count: { passed: number; failed: number; skipped: number };
  /** Every test file that the runner says it ran. */
  files: string[];
  /** One line for each failure that is no test's, or that kept tests from running. They are not in `tests`. */
  faults: string[];
}

/** The most tests and files that one run names. Beyond it tests are only counted. */
export const MAX_NAMES = 100_000;
export const MAX_FAULTS = 100;
export const NAME_LENGTH = 300;
export const MESSAGE_LENGTH = 200;
