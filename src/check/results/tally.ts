import { realpathSync } from "node:fs";
import { isAbsolute, join, relative, sep } from "node:path";
import { oneLine } from "../../system/text.js";
import { MAX_FAULTS, MAX_NAMES, MESSAGE_LENGTH, NAME_LENGTH } from "./test-run.js";
import type { TestResult, TestRun } from "./test-run.js";

/** Gets every line of the output, and tells the tally what one runner says in it. */
export type Reader = (tally: Tally) => (line: string) => void;

/** Later lines may show that what looked like a test is a fault, or a suite, which is then dropped. */
export type Entry = Omit<TestResult, "outcome"> & { outcome: TestResult["outcome"] | "fault" | "dropped" };

type Count = TestRun["count"];
const OUTCOMES = ["passed", "failed", "skipped"] as const;
const zero = (): Count => ({ passed: 0, failed: 0, skipped: 0 });

export const indentOf = (line: string): number => line.length - line.trimStart().length;

/** The sum of the numbers before these words, in a summary such as "1 failed, 2 passed". */
export const numberOf = (text: string, ...words: string[]): number =>
  words.reduce((sum, word) => sum + Number(new RegExp(`\\b(\\d+) ${word}`).exec(text)?.[1] ?? 0), 0);

/** Bounds what a reader remembers on the side. */
export function remember<Value>(map: Map<string, Value>, key: string, value: Value): void {
  if (map.size < MAX_NAMES) map.set(oneLine(key, Infinity), value);
}
export const recall = <Value>(map: Map<string, Value>, key: string): Value | undefined =>
  map.get(oneLine(key, Infinity));

/** What all the tallies of one command share. */
export class Results {
  readonly tallies: Tally[] = [];
  readonly tests = new Set<Entry>();
  readonly faults = new Set<Entry>();
  readonly files = new Set<string>();
  readonly count = zero();
  hasSummary = false;
  private readonly roots: string[];

  constructor(cwd: string) {
    this.roots = [cwd];
    try {
      // Runners print real paths.
      this.roots.unshift(realpathSync.native(cwd));
    } catch {
      // A folder that is gone has only the name that it was given.
    }
  }

  /** One line, without the path of this checkout. */
  text(text: string, limit: number): string {
    for (const root of this.roots) if (root !== sep) text = text.replaceAll(root + sep, "");
    return oneLine(text, limit);
  }

  path(folder: string, file: string): string {
    const path = isAbsolute(file) ? file : join(folder, file);
    const ways = isAbsolute(path) ? this.roots.map((root) => relative(root, path)) : [path];
    const way = ways.find((one) => !one.startsWith("..")) ?? ways[0] ?? path;
    return oneLine(way.replaceAll("\\", "/"), NAME_LENGTH);
  }

  get run(): TestRun | undefined {
    const open = this.tallies.filter((tally) => tally.isOpen);
    if (!this.hasSummary && !open.some((tally) => tally.hasTests)) return undefined;
    const count = { ...this.count };
    for (const tally of open) for (const outcome of OUTCOMES) count[outcome] += tally.named[outcome];
    const doubtful = new Set(this.tallies.flatMap((tally) => (tally.isOpen ? [] : [...tally.recent])));
    const faults = [...this.faults].map(({ name, message }) => (message ? `${name}: ${message}` : name));
    return {
      tests: [...this.tests].filter((test) => !doubtful.has(test)).map((test) => ({ ...test }) as TestResult),
      count,
      files: [...this.files],
      faults: [...new Set([...faults, ...open.map((tally) => tally.unfinished)])].map((fault) =>
        oneLine(fault, NAME_LENGTH),
      ),
    };
  }
}

const FRAME = /^(at |❯ |(> )?\d+ ?\||stack backtrace:|note: |[+-] (expected|actual))/;
const DETAIL = /^(Expected|Received|left:|right:)/;

/**
 * One runner's results, in one package. Other programs print lines that look like results, so a test is kept only
 * if its runner has been recognized (`isOpen`) or goes on to print a summary.
 */
export class Tally {
  isOpen = false;
  /** The tests since the last summary. */
  readonly recent = new Set<Entry>();
  named = zero();
  private explained: Entry[] = [];

  constructor(
    private readonly results: Results,
    private readonly runner: string,
    private readonly label = "",
    /** What the runner's paths are relative to. */
    public folder = "",
  ) {
    results.tallies.push(this);
  }

  get hasTests(): boolean {
    return OUTCOMES.some((outcome) => this.named[outcome] > 0);
  }

  get unfinished(): string {
    return this.nameOf([`${this.runner} began its tests but printed no summary`]);
  }

  private nameOf(parts: string[]): string {
    return this.results.text([this.label, ...parts].filter(Boolean).join(" > "), NAME_LENGTH);
  }

  /** A run starts. If the one before it is still open, that one broke off. */
  begin(): void {
    if (this.isOpen) {
      this.fault(`${this.runner} began its tests but printed no summary`);
      if (this.hasTests) this.summary();
    }
    this.discard();
    this.isOpen = true;
  }

  /** Ends a run. Its tests are counted by name unless the runner gives numbers. */
  summary(count: Partial<Count> = this.named): void {
    for (const outcome of OUTCOMES) this.results.count[outcome] += count[outcome] ?? 0;
    this.results.hasSummary = true;
    this.recent.clear();
    this.isOpen = false;
    // Those were this runner's lines, whichever other reader took them for its own.
    for (const other of this.results.tallies)
      if (other.label === this.label && !other.isOpen) other.discard();
  }

  discard(): void {
    for (const entry of this.recent) this.results.tests.delete(entry);
    this.recent.clear();
    this.named = zero();
  }

  file(path: string, entry?: Entry): void {
    const file = this.results.path(this.folder, path);
    if (this.results.files.size < MAX_NAMES) this.results.files.add(file);
    if (entry) entry.file = file;
  }

  /** A test without a name is only counted. */
  test(parts: string[], outcome: Entry["outcome"], file?: string): Entry {
    const entry: Entry = { name: parts.at(-1) ? this.nameOf(parts) : "", outcome: "dropped" };
    if (file) this.file(file, entry);
    this.change(entry, outcome);
    this.explain();
    return entry;
  }

  fault(text: string, message?: string): Entry {
    const entry = this.test([text], "fault");
    this.say(entry, message);
    return entry;
  }

  rename(entry: Entry, suite: string): void {
    entry.name = this.nameOf([suite, this.label ? entry.name.slice(`${this.label} > `.length) : entry.name]);
  }

  change(entry: Entry, outcome: Entry["outcome"]): void {
    const { tests, faults } = this.results;
    if (entry.outcome !== "fault" && entry.outcome !== "dropped") this.named[entry.outcome]--;
    for (const set of [tests, faults, this.recent]) set.delete(entry);
    entry.outcome = outcome;
    if (outcome === "dropped") return;
    if (outcome === "fault") return void (faults.size < MAX_FAULTS && faults.add(entry));
    this.named[outcome]++;
    if (entry.name && tests.size < MAX_NAMES) for (const set of [tests, this.recent]) set.add(entry);
  }

  say(entry: Entry | undefined, message: string | undefined): void {
    if (message && (entry?.outcome === "failed" || entry?.outcome === "fault"))
      entry.message = this.results.text(message, MESSAGE_LENGTH);
  }

  /** The next lines given to `hear` say why these failed. */
  explain(...entries: Entry[]): void {
    this.explained = entries.filter((entry) => !entry.message);
  }

  /** Takes an error's first line, and further ones while they complete it. */
  hear(line: string): void {
    if (this.explained.length === 0) return;
    const [text, said] = [line.trim(), this.explained[0]?.message];
    if (!text) return;
    if (FRAME.test(text) || (said && !said.endsWith(":") && !DETAIL.test(text))) this.explain();
    for (const entry of this.explained) this.say(entry, said ? `${said} ${text}` : text);
  }
}
