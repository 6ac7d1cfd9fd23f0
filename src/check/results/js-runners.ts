import { type Entry, indentOf, numberOf, type Reader, recall, remember } from "./tally.js";
import type { TestRun } from "./test-run.js";

const outcomeOf = (mark = ""): Entry["outcome"] =>
  "✓✔√".includes(mark) ? "passed" : "✕×".includes(mark) ? "failed" : "skipped";

const countOf = (summary: string): TestRun["count"] => ({
  passed: numberOf(summary, "passed"),
  failed: numberOf(summary, "failed"),
  skipped: numberOf(summary, "skipped", "todo"),
});

const stoppedEarly = (summary: string, total: number): boolean =>
  numberOf(summary, "passed", "failed", "skipped", "todo", "expected fail") < total;

const HOOK = /^("(before|after) (all|each)" hook|Uncaught error outside test suite)/;

/** Passes come from the tree, and failures from the list after the summary, which every reporter prints. */
export const mocha: Reader = (tally) => {
  const suites: { title: string; hasResult: boolean }[] = [];
  let [blanks, failing, listed] = [0, 0, 0];
  let [hasBlanks, hasStarted, isSummary, isObject] = [false, false, false, false];
  let titles: string[] = [];

  // What tests print is mixed into the tree, and looks like a suite's title if it is indented.
  function readTree(line: string): void {
    const depth = indentOf(line) / 2 - 1;
    if (depth < 0) isObject = /[{[]$/.test(line);
    if (!Number.isInteger(depth) || depth < 0) return;
    if (depth === 0 && blanks >= 2 && !tally.isOpen) {
      tally.discard();
      [suites.length, hasStarted] = [0, true];
    }
    if (depth > suites.length) return;
    const [, mark, title = ""] = /^ +([✔✓√-]|\d+\)) (.*)/.exec(line) ?? [];
    // A blank line ends each outermost suite, though pnpm leaves blank lines out.
    if (depth === 0 && suites.length > 0 && blanks === 0 && hasBlanks) return;
    if (mark) {
      suites.length = depth;
      for (const suite of suites) suite.hasResult = true;
      // The list names a failure. A time with a fraction is node:test's.
      if (mark.endsWith(")") || /\.\d+ms\)/.test(title)) return;
      tally.test([...suites.map((suite) => suite.title), title.replace(/ \(\d+ms\)$/, "")], outcomeOf(mark));
      if (hasStarted && depth > 0 && mark === "✔") tally.isOpen = true;
    } else if (!isObject && !/^ +at .*(:\d+\)?|>\)|\d\))$/.test(line)) {
      // mocha prints no suite without a test, so a title stands until it has had one, unless it came before the run.
      if (suites[depth]?.hasResult !== false || (depth === 0 && (blanks > 0 || !tally.hasTests)))
        suites.splice(depth, Infinity, { title: line.trim(), hasResult: false });
    }
  }

  function endTitle(): void {
    const title = (titles.pop() ?? "").replace(/:$/, "");
    const entry = tally.test([...titles, title], HOOK.test(title) ? "fault" : "failed");
    tally.summary({ failed: entry.outcome === "fault" ? -1 : 0 });
    tally.explain(entry);
    titles = [];
  }

  return (line) => {
    if (titles.length > 0) {
      if (indentOf(line) === 5 + 2 * titles.length) return void titles.push(line.trim());
      endTitle();
    }
    if (!line) return void ([blanks, hasBlanks] = [blanks + 1, true]);
    const [, number, word] = /^ {0,2}(\d+) (passing(?= \(\w+\)$)|pending$|failing$)/.exec(line) ?? [];
    if (word === "passing") {
      tally.summary({ passed: Number(number) });
      [suites.length, hasStarted, failing] = [0, false, 0];
    } else if (word === "pending" && isSummary) tally.summary({ skipped: Number(number) });
    else if (word === "failing" && isSummary) {
      tally.summary({ failed: Number(number) });
      [failing, listed] = [Number(number), 0];
    } else if (listed < failing && line.startsWith(`  ${listed + 1}) `))
      titles = [line.slice(`  ${++listed}) `.length)];
    else {
      tally.hear(line);
      readTree(line);
    }
    [blanks, isSummary] = [0, Boolean(word)];
  };
};

/** Each file has a heading, then a tree if jest is verbose, then a "●" for each error. */
export const jest: Reader = (tally) => {
  const suites: string[] = [];
  const failures = new Map<string, Entry>();
  let [file, project] = ["", ""];
  let [isTree, isRepeat] = [false, false];

  function readError(title: string): void {
    if (title === "Test suite failed to run") return tally.explain(tally.fault(`${file} failed to run`));
    const entry =
      recall(failures, title) ?? tally.test([project, file, ...title.split(" › ")], "failed", file);
    remember(failures, title, entry);
    tally.explain(entry);
  }

  function readTree(line: string): void {
    suites.length = Math.min(suites.length, Math.floor(indentOf(line) / 2) - 1);
    const [, mark, text = ""] = /^ +([✓√✕×]|○ skipped|✎ todo) (.*)/.exec(line) ?? [];
    if (!mark) return void suites.push(line.trim());
    const title = text.replace(/ \([\d.]+ ?m?s\)$/, "");
    const entry = tally.test([project, file, ...suites, title], outcomeOf(mark), file);
    if (entry.outcome === "failed") remember(failures, [...suites, title].join(" › "), entry);
  }

  return (line) => {
    let match;
    isTree &&= /^ {2}(?!●|console\.)/.test(line);
    if (isTree) readTree(line);
    else if (/^Tests: +\d+ (passed|failed|skipped|todo|total)/.test(line)) {
      tally.summary(countOf(line));
      [file, isRepeat] = ["", false];
    } else if (line.startsWith("Test Suites: ")) {
      if (stoppedEarly(line, numberOf(line, "total"))) tally.fault("jest stopped before its last file");
    } else if (/^Jest: .*(threshold|not found)/.test(line)) tally.fault(line);
    else if (line === "Summary of all failing tests") isRepeat = true;
    else if (isRepeat) return;
    else if ((match = /^ ?(?:PASS|FAIL) +([^>]*\.[cm]?[jt]sx?)(?: \(\d[^()]*\))?$/.exec(line))) {
      // A project's name comes before the path. A path may have spaces too, but rarely in its first folder.
      [, project = "", file = ""] = /^(?:([^ /]+) +(?=\S*\/))?(?:\.\/)?(.*)/.exec(match[1] ?? "") ?? [];
      tally.file(file);
      failures.clear();
      [suites.length, isTree, tally.isOpen] = [0, true, true];
    } else if (file && (match = /^ {2}● (?!Console$)(\S.*)/.exec(line))) readError(match[1] ?? "");
    else tally.hear(line);
  };
};

/** An optional project, a file, and what follows the file. */
const VITEST_FILE = /^(?:\|([^|]+)\| | (\S+) {2})?(\S.*?\.\w+)( > .*| \(\d+ tests?\b.*| \[ .*)$/;
const VITEST_NOTES = /(?: \d+ms)?(?: \((?:retry|repeat) x\d+\))*(?: \d+ MB heap used)?$/;

/** By default vitest lists the tests of a file that fails, and slow ones. Verbose, it lists all, with their files. */
export const vitest: Reader = (tally) => {
  const failures = new Map<string, Entry>();
  let [project, file, section] = ["", "", ""];
  /** Failures with the same error share one copy of it. */
  let sharing: Entry[] = [];

  function add(title: string, outcome: Entry["outcome"]): Entry {
    const entry = tally.test([project, file, title.trim()], outcome, file);
    if (outcome === "failed") remember(failures, `${project} ${file} ${title}`, entry);
    return entry;
  }

  function readFile(mark: string, text: string): void {
    const [, plain, coloured, path = "", rest = ""] = VITEST_FILE.exec(text) ?? [];
    [project, file] = [plain ?? coloured ?? "", path];
    if (!file) return;
    tally.file(file);
    const title = rest.startsWith(" > ") ? rest.slice(3) : "";
    if (mark === "FAIL ") {
      if (sharing.length >= 1000) sharing = [];
      if (section.startsWith("Failed Suites"))
        sharing.push(title ? add(title, "fault") : tally.fault(`${file} failed to run`));
      else sharing.push(recall(failures, `${project} ${file} ${title}`) ?? add(title, "failed"));
    } else if (title) add(title.replace(VITEST_NOTES, ""), outcomeOf(mark));
    if (title) file = "";
  }

  return (line) => {
    let match;
    if ((match = /^ (?:RUN|DEV) {2}v\d\S* (.*)/.exec(line))) {
      tally.begin();
      failures.clear();
      [tally.folder, section] = [match[1] ?? "", ""];
    } else if (/^ *(Tests|Test Files) +(\d+ (passed|failed|skipped|todo)|no tests)/.test(line)) {
      if (stoppedEarly(line, Number(/\((\d+)\)$/.exec(line)?.[1])))
        tally.fault("vitest stopped before its last test");
      if (!line.includes("Files")) tally.summary(countOf(line));
    } else if (line.startsWith("ERROR: Coverage for ")) tally.fault(line);
    else if (!tally.isOpen) return;
    else if ((match = /^⎯+ (\w.*) ⎯+$/.exec(line))) {
      section = match[1] ?? "";
      if (/^(Unhandled (Rejection|Error)|Uncaught Exception|Startup Error)$/.test(section))
        tally.explain(tally.fault(section));
    } else if ((match = (section ? /^ (FAIL ) (.*)/ : /^ ([✓×❯↓□]) (.*)/).exec(line)))
      readFile(match[1] ?? "", match[2] ?? "");
    else if (file && !section && (match = /^ {3}([✓×↓□]) (.*)/.exec(line)))
      add((match[2] ?? "").replace(VITEST_NOTES, ""), outcomeOf(match[1]));
    else {
      if (/^std(out|err) \| /.test(line)) file = "";
      if (sharing.length > 0) tally.explain(...sharing);
      sharing = [];
      tally.hear(line);
    }
  };
};
