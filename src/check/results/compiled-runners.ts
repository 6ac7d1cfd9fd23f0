import { type Entry, type Reader, recall, remember } from "./tally.js";

/**
 * Without -v, go names only failures, and does not say how many tests a package has. Each package then counts as
 * one test, however many of its tests fail, so that a passing and a failing run have the same total.
 */
export const go: Reader = (tally) => {
  const tests = new Map<string, Entry>();
  /** The last line that each test logged. With -v it comes before the outcome, and without it after. */
  const logs = new Map<string, string>();
  const buildErrors = new Map<string, string>();
  let [current, building, panic, isVerbose] = ["", "", "", false];

  function readResult(word: string, name: string, isNested: boolean): void {
    const ancestors = [...name.matchAll(/\//g)].flatMap(
      ({ index }) => recall(tests, name.slice(0, index)) ?? [],
    );
    if (isNested && ancestors.length === 0) return;
    // A test with subtests is a suite. If it fails and none of them does, that is a fault.
    for (const parent of ancestors)
      tally.change(parent, word !== "FAIL" && /^fa/.test(parent.outcome) ? "fault" : "dropped");
    const outcome = word === "PASS" ? "passed" : word === "FAIL" ? "failed" : "skipped";
    const entry = tally.test(name.split("/"), outcome);
    tally.say(entry, recall(logs, name));
    // -count=2 runs a name again.
    const earlier = recall(tests, name);
    if (earlier) remember(tests, `${name} ${tests.size}`, earlier);
    remember(tests, name, entry);
    [current, tally.isOpen] = [name, true];
  }

  function readPackage(isOk: boolean, name: string, rest: string): void {
    for (const entry of tests.values()) tally.rename(entry, name);
    const hasFailure = tally.named.failed > 0;
    if (/\[(build|setup) failed\]/.test(rest))
      tally.fault(`${name} did not build`, recall(buildErrors, name));
    else if (!isOk && (panic || !hasFailure))
      tally.fault(`${name} ${panic ? "crashed" : "failed outside its tests"}`, panic);
    const ran = isOk && !rest.includes("no tests to run");
    tally.summary(isVerbose ? tally.named : { passed: Number(ran), failed: Number(hasFailure) });
    for (const map of [tests, logs]) map.clear();
    [current, panic, isVerbose] = ["", "", false];
  }

  return (line) => {
    let match;
    if (building) remember(buildErrors, building, line);
    building = /^# (\S+?)(?:_test)?(?: \[\S+\])?$/.exec(line)?.[1] ?? "";
    if ((match = /^=== (?:RUN|CONT|NAME) +(\S+)$/.exec(line)))
      [current, isVerbose, tally.isOpen] = [match[1] ?? "", true, true];
    else if ((match = /^( *)--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$/.exec(line)))
      readResult(match[2] ?? "", match[3] ?? "", Boolean(match[1]));
    else if ((match = /^(ok|FAIL) *\t(\S+)[\t ](.*)/.exec(line)))
      readPackage(match[1] === "ok", match[2] ?? "", match[3] ?? "");
    else if (/^(panic|fatal error): /.test(line)) {
      panic ||= line;
      if (!recall(tests, current)?.message) tally.say(recall(tests, current), line);
    } else if (current && (match = /^\s+(?:\S+\.go:\d+: |Error: +\t)(.+)/.exec(line))) {
      remember(logs, current, match[1] ?? "");
      tally.say(recall(tests, current), match[1]);
    }
  };
};

export const cargo: Reader = (tally) => {
  const failures = new Map<string, Entry>();
  let [crate, file, isDetails] = ["", "", false];
  let explained: Entry | undefined;
  let stopped: Entry | undefined;

  function add(title: string, outcome: Entry["outcome"]): Entry {
    const name = title.replace(/ - (should panic|compile fail|compile)$/, "");
    const [, source, item = ""] = /^(.+?) - (.*?) ?\(line \d+\)$/.exec(name) ?? [];
    const parts = source ? [source, ...item.split("::"), "doctest"] : [crate, file, ...name.split("::")];
    const entry = tally.test(parts, outcome, source ? undefined : file);
    if (outcome === "failed") remember(failures, name, entry);
    return entry;
  }

  return (line) => {
    let match;
    if ((match = /^ +Running (unittests )?(\S+\.rs) \(.*?([\w-]+)-[0-9a-f]+(?:\.exe)?\)$/.exec(line))) {
      // Every crate of a workspace has a src/lib.rs.
      [crate, file] = [match[1] ? (match[3] ?? "") : "", (match[2] ?? "").replaceAll("\\", "/")];
      tally.file(file);
    } else if (/^running \d+ tests?$/.test(line)) {
      tally.begin();
      failures.clear();
      [isDetails, explained] = [false, undefined];
    } else if (
      (match = /^test result: (?:ok|FAILED)\. (\d+) passed; (\d+) failed(?:; (\d+) ignored)?/.exec(line))
    )
      tally.summary({ passed: Number(match[1]), failed: Number(match[2]), skipped: Number(match[3] ?? 0) });
    else if (line.startsWith("error: could not compile ")) tally.fault(line.slice("error: ".length));
    else if (line.startsWith("error: test failed, to rerun"))
      stopped ??= tally.fault(
        "cargo stopped at the first test binary that failed; --no-fail-fast runs the rest",
      );
    else if (stopped && /^error: \d+ targets? failed/.test(line)) {
      // Only --no-fail-fast ends with this list.
      tally.change(stopped, "dropped");
      stopped = undefined;
    } else if (!tally.isOpen) return;
    else if (line === "failures:" || line === "successes:") {
      isDetails = line === "failures:";
      tally.explain();
    } else if (!isDetails && (match = /^test (.+) \.\.\. (ok$|FAILED$|ignored)/.exec(line)))
      add(match[1] ?? "", match[2] === "ok" ? "passed" : match[2] === "FAILED" ? "failed" : "skipped");
    else if (isDetails && (match = /^---- (.+) stdout ----$/.exec(line)))
      explained = recall(failures, match[1] ?? "") ?? add(match[1] ?? "", "failed");
    else if (explained && /^thread '.* panicked at .*:$/.test(line)) tally.explain(explained);
    else if (explained && !explained.message && /^(Error: |error|note: test did not|thread ')/.test(line))
      tally.say(explained, line);
    else tally.hear(line);
  };
};
