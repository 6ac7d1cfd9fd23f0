import { type Entry, indentOf, type Reader, recall, remember, type Tally } from "./tally.js";
import { MAX_NAMES } from "./test-run.js";

// node:test reports a whole file as one test if the file crashed or declared none.
const SCRIPT = /\.[cm]?[jt]sx?$/;
const isFile = (title: string): boolean => /^(\/|[A-Z]:\\)/.test(title) && SCRIPT.test(title);
const THROWN = /^(?:# )?(\w*Error\b.*)/;
const TOTAL = /^[#ℹ] (pass|fail|cancelled|skip|skipped|todo) +(\d+)$/;

/** For output that has node:test's totals without its tests. */
function addTotal(tally: Tally, line: string): void {
  const [, word, number] = TOTAL.exec(line) ?? [];
  const outcome = word === "pass" ? "passed" : word === "fail" || word === "cancelled" ? "failed" : "skipped";
  if (word) tally.summary({ [outcome]: Number(number) });
}

const unescaped = (name: string): string => name.replace(/\\([\\#])/g, "$1");
const unquoted = (value: string): string => value.replace(/^(['"`])(.*)\1$/, "$2").replaceAll("\\\\", "\\");

/** node:test's TAP, tape, and plain TAP. A parent's point comes after those of its subtests. */
export const tap: Reader = (tally) => {
  const suites: string[] = [];
  /** Whether a point has failed at each depth, within the present parent. */
  const failedAt: boolean[] = [];
  let [points, planned, lastDepth, yaml] = [0, 0, 0, -1];
  let [hasVersion, hasPlan, isParent, hasFailed, isMessage] = [false, false, false, false, false];
  let [comment, thrown] = ["", ""];
  let last: Entry | undefined;

  function readYaml(entry: Entry, line: string): void {
    if (indentOf(line) > yaml || !line) return isMessage ? tally.hear(line) : undefined;
    const [, key, raw = ""] = /^ *(\w+): (.*)/.exec(line) ?? [];
    const value = unquoted(raw);
    isMessage = (key === "error" || key === "message") && /^[|>]/.test(raw);
    if (isMessage) tally.explain(entry);
    else if (key === "error" || key === "message")
      tally.say(entry, (value === "test failed" && thrown) || value);
    else if (key === "location") tally.file(value.replace(/:\d+:\d+$/, ""), entry);
    else if (key === "type" && value === "suite") tally.change(entry, hasFailed ? "fault" : "dropped");
    else if (key === "failureType" && isParent && hasFailed)
      tally.change(entry, value === "subtestsFailed" ? "dropped" : "fault");
    else if (key === "exitCode") tally.change(entry, "fault");
  }

  function readPoint(depth: number, isOk: boolean, text: string): void {
    const [title = "", directive = ""] = text.split(/(?:^| )# *(?=skip|todo|time=)/i);
    const outcome = /^(skip|todo)/i.test(directive) ? "skipped" : isOk ? "passed" : "failed";
    // tape names a test in a comment, and has a point for each assertion.
    const above = suites.length === 0 && hasVersion ? [comment] : suites.slice(0, depth);
    [isParent, hasFailed] = [lastDepth > depth, outcome === "failed"];

    const file = depth === 0 && !isParent && isFile(title) ? unescaped(title) : undefined;
    // A parent that fails though its subtests passed has failed in a hook, or in its own code.
    const isFault = hasFailed && (isParent ? !failedAt[depth + 1] : Boolean(file));
    last = tally.test([...above, unescaped(title)], isFault ? "fault" : isParent ? "dropped" : outcome, file);
    failedAt.length = depth + 1;
    failedAt[depth] ||= hasFailed;
    lastDepth = depth;
    if (depth === 0 && ++points === planned) end();
  }

  function end(): void {
    tally.summary();
    [points, planned, lastDepth, suites.length, hasVersion, hasPlan, comment] = [0, 0, 0, 0, false, true, ""];
  }

  return (line) => {
    if (last && yaml >= 0 && (!line || indentOf(line) >= yaml)) {
      if (line.length === yaml + 3 && line.endsWith("...")) [yaml, thrown] = [-1, ""];
      else readYaml(last, line);
      return;
    }
    yaml = -1;
    let match;
    if (last && /^ +---$/.test(line)) return void (yaml = indentOf(line));
    last = undefined;
    if (/^TAP version \d+$/.test(line)) {
      tally.begin();
      [points, planned, lastDepth, suites.length, hasVersion, comment] = [0, 0, 0, 0, true, ""];
    } else if ((match = /^((?: {4})*)(not )?ok(?: \d+)?(?: -)?(?: (?! ?\t)(.*))?$/.exec(line))) {
      if (!match[1] || suites.length > 0) readPoint((match[1]?.length ?? 0) / 4, !match[2], match[3] ?? "");
    } else if ((match = /^((?: {4})*)# Subtest: (.*)/.exec(line))) {
      suites.splice(indentOf(line) / 4, Infinity, unescaped(match[2] ?? ""));
    } else if ((match = /^1\.\.(\d+)(?: *#.*)?$/.exec(line))) {
      if (!tally.isOpen && !tally.hasTests) points = 0;
      planned = Number(match[1]);
      if (points >= planned) end();
      else tally.isOpen = true;
    } else if (line.startsWith("Bail out!")) tally.fault(line);
    else if (line.startsWith("# ")) {
      if (!tally.isOpen && !hasPlan) addTotal(tally, line);
      thrown = THROWN.exec(line)?.[1] ?? thrown;
      comment = line.slice(2);
    }
  };
};

/** node:test's default from Node 23 on. A suite opens with "▶", and ends with a result of the same title. */
export const nodeSpec: Reader = (tally) => {
  const suites: string[] = [];
  /** The list after the summary has each failure's file and error, but not its suites. */
  let failures = new Map<string, Entry[]>();
  let [isList, hasNamed, file, thrown] = [false, false, "", ""];

  function readListed(title: string): void {
    const entry = recall(failures, title)?.shift() ?? tally.fault(title);
    tally.file(file, entry);
    tally.explain(entry);
  }

  function readResult(depth: number, mark: string, title: string, isExcused: boolean): void {
    if (!tally.isOpen) [failures, hasNamed, tally.isOpen] = [new Map<string, Entry[]>(), true, true];
    const isSuite = suites[depth] === title;
    suites.length = Math.min(suites.length, depth);
    if (isSuite) return;
    const outcome = isExcused || mark === "﹣" ? "skipped" : mark === "✔" ? "passed" : "failed";
    const isCrash =
      depth === 0 && outcome === "failed" && (isFile(title) || (/^\S+$/.test(title) && SCRIPT.test(title)));
    const entry = tally.test(
      [...suites, title],
      isCrash ? "fault" : outcome,
      depth === 0 && isFile(title) ? title : undefined,
    );
    if (isCrash) tally.say(entry, thrown);
    thrown = "";
    if (outcome !== "failed") return;
    if (tally.named.failed <= MAX_NAMES && !recall(failures, title)?.push(entry))
      remember(failures, title, [entry]);
  }

  return (line) => {
    let match;
    if (line === "✖ failing tests:") isList = true;
    else if (isList && (match = /^test at (.*):\d+:\d+$/.exec(line))) file = match[1] ?? "";
    else if ((match = /^((?: {2})*)([▶✔✖﹣⚠]) (.*?)(?: \((\d+(\.\d+)?)ms\)( # .*)?)?$/.exec(line))) {
      const [, indent = "", mark = "", title = "", duration, fraction, directive] = match;
      if (file) {
        if (!directive) readListed(title);
        file = "";
      } else if (mark === "▶" && !duration) suites.splice(indent.length / 2, Infinity, title);
      // Only node:test times to a fraction of a millisecond. A cancelled test has no time.
      else if (fraction || (tally.isOpen && duration) || (mark === "✖" && indent && suites.length > 0))
        readResult(indent.length / 2, mark, title, Boolean(directive));
    } else if (line.startsWith("ℹ ")) {
      if (tally.isOpen && /^ℹ tests \d+$/.test(line)) tally.summary();
      else if (!hasNamed) addTotal(tally, line);
    } else {
      thrown = THROWN.exec(line)?.[1] ?? thrown;
      tally.hear(line);
    }
  };
};
