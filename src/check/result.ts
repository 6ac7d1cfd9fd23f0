// What a run of a check gives, and what is said of it.
import { clip, oneLine, plural, someOf } from "../system/text.js";
import {
  MAX_NAMES,
  type TaskEvent,
  type TaskSpec,
  type TestCount,
  type Verification,
} from "../task/events.js";
import { commandsIn, type TaskOptions } from "../task/options.js";
import type { ShellResult } from "../task/ports.js";
import { causeIn } from "./results/cause.js";
import type { TestRun } from "./results/test-run.js";

export interface CommandResult extends ShellResult {
  script: string;
  /** It exited with 0, or its failing tests are excused. */
  passed: boolean;
  ms: number;
  /** Absent for a runner that is not known, and for a command that runs no tests. */
  tests?: TestRun;
  /** The tests that fail. If it ran again, those that failed twice. */
  failing: string[];
  /** Set if something failed only once: the names of those tests, where they have any. */
  flaky?: string[];
  /** Those of `failing` that fail without the work too. */
  old?: string[];
  /** Tests that passed without the work and no longer do, which is why `old` is not excused. */
  lost?: string;
}

export type CheckResult = CommandResult[];

const NAME_LENGTH = 200;

export const hasPassed = (result: CheckResult): boolean => result.every(({ passed }) => passed);

/** For the journal and for answers. */
export const someNames = (names: string[]): string[] | undefined =>
  names.length > 0
    ? [...new Set(names)].slice(0, MAX_NAMES).map((name) => clip(name, NAME_LENGTH))
    : undefined;

export const quoted = (names: string[], limit = 3): string =>
  someOf(
    names.map((name) => `"${oneLine(name, 100)}"`),
    limit,
  );

export const newFailures = ({ failing, old = [] }: CommandResult): string[] => {
  const known = new Set(old);
  return failing.filter((name) => !known.has(name));
};

/** Why a command failed, in one line. */
export function causeOf(result: CommandResult): string {
  const { script, ending, tests, output, unusable, lost } = result;
  const [first, ...others] = newFailures(result);
  const message = tests?.tests.find(({ name, outcome }) => name === first && outcome === "failed")?.message;
  const named =
    first &&
    `${quoted([first])}${others.length > 0 ? ` and ${plural(others.length, "other")} fail` : " fails"}`;
  const unnamed =
    result.code === undefined || unusable === "watches" ? "" : tests?.faults[0] || causeIn(output);
  const cause = named
    ? [named, message].filter(Boolean).join(": ")
    : (lost ??
      `${oneLine(script, 80)} ${unusable === "not_found" ? "cannot run" : ending}${unnamed && `: ${unnamed}`}`);
  return oneLine(cause, 300);
}

/** Where a command was set, and so where to change it. `users` are the defaults in config.json. */
export function howToChange(
  { script, unusable }: CommandResult,
  option: "verify" | "setup",
  { projectFile, hasDefaultVerify, landing }: TaskSpec,
  users: TaskOptions,
): string {
  const place = projectFile?.commands.includes(script)
    ? `defaults.${option} in ${projectFile.path}`
    : commandsIn(users[option]).includes(script)
      ? `defaults.${option} in config.json`
      : `the ${option} that was given ${landing ? "to the landing" : hasDefaultVerify ? "in the batch's defaults" : "to the task"}`;
  const way = {
    not_found: "Install what it needs, or have setup do that, or change it there.",
    watches: "Change it there to a command that runs the tests once.",
    none: "",
  }[unusable ?? "none"];
  return `The command comes from ${place}. ${way}`.trim();
}

export function countOf(result: CheckResult): TestCount | undefined {
  const counts = result.flatMap(({ tests }) => tests?.count ?? []);
  const sum = (kind: keyof TestCount): number => counts.reduce((total, count) => total + count[kind], 0);
  return counts.length > 0 ? { passed: sum("passed"), failed: sum("failed") } : undefined;
}

/** The event that records a result. */
export function verified(
  result: CheckResult,
  fields: Pick<Verification, "attempts"> & Partial<Verification>,
): TaskEvent {
  const failures = result.filter(({ passed }) => !passed);
  const shown = failures[0] ?? result.findLast(({ tests }) => tests) ?? result.at(-1);
  const verification: Verification = {
    passed: failures.length === 0,
    exit_code: shown?.code,
    output: shown?.output ?? "",
    log: shown?.log,
    cause: failures[0] && causeOf(failures[0]),
    failing: someNames([...result.flatMap(newFailures), ...result.flatMap(({ old = [] }) => old)]),
    still_failing: someNames(result.flatMap(({ passed, old = [] }) => (passed ? old : []))),
    flaky: result.some(({ flaky }) => flaky) || undefined,
    flaky_tests: someNames(result.flatMap(({ flaky = [] }) => flaky)),
    commands: result.map((one) => ({
      command: clip(one.script, 2000),
      passed: one.passed,
      ms: one.ms,
      tests: countOf([one]),
      cause: one.passed ? undefined : causeOf(one),
      unusable: one.unusable,
    })),
    ...fields,
  };
  return { type: "verified", verification, tests: countOf(result) };
}
