import { type Entry, numberOf, type Reader, recall, remember } from "./tally.js";

const PYTEST_SUMMARY =
  /^(=+ )?(\d+ (passed|failed|skipped|deselected|xfailed|xpassed|warnings?|errors?)(, \d+ [a-z ]+)*|no tests ran) in [\d.]+ ?s/;
const WORD = "(PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)";
const VERBOSE = new RegExp(`^([^\\s:]+::.*?)(?: <- \\S+)? ${WORD}(?: \\(.*\\))?(?: +\\[[ \\d%/]+\\])?$`);
const XDIST = new RegExp(`^\\[gw\\d+\\] (?:\\[[ \\d%/]+\\] )?${WORD} (.*)`);
/** A line of the short summary. An id's parameters may hold the dash that comes before the message. */
const SHORT = new RegExp(`^(?:${WORD}|SUBFAIL.*?(?= \\S+::)) ([^\\s[][^[]*?(?:\\[.*?\\].*?)??)(?: - (.*))?$`);

export const pytest: Reader = (tally) => {
  const tests = new Map<string, Entry>();
  /** The first error below each heading, as the short summary cuts messages to the terminal's width. */
  const errors = new Map<string, string>();
  /** Whether each failed test is among the summary's passes, as when only its subtest or teardown failed. */
  const alsoPassed = new Map<string, boolean>();
  const hadPassed = new WeakSet<Entry>();
  let [section, heading, reports, isFramed] = ["", "", 0, false];
  /** A summary below a test's heading may be the test's own output. It is taken back if more follows. */
  let doubtful: { passed: number; failed: number; skipped: number } | undefined;

  function begin(framed: boolean): void {
    tally.begin();
    for (const map of [tests, errors, alsoPassed]) map.clear();
    [section, heading, reports, isFramed, doubtful] = ["", "", 0, framed, undefined];
  }

  function add(id: string, word: string): Entry {
    const outcome = word === "PASSED" ? "passed" : /^(FAILED|ERROR|SUB)$/.test(word) ? "failed" : "skipped";
    const [path = "", parameters = ""] = id.split(/(?<=::[^[]*)(\[.*)/);
    const parts = path.split("::");
    const entry = recall(tests, id) ?? tally.test([parts.join(" > ") + parameters], outcome, parts[0]);
    if (outcome === "failed" && entry.outcome === "passed") hadPassed.add(entry);
    if (outcome === "failed") tally.change(entry, outcome);
    remember(tests, id, entry);
    return entry;
  }

  function readShort(word: string, id: string, message = ""): void {
    if (/^(FAILED|ERROR|SUB)$/.test(word)) reports++;
    if (!id.includes("::")) {
      if (word !== "ERROR") return;
      return tally.file(
        id,
        tally.fault(`${id} failed to load`, recall(errors, `ERROR collecting ${id}`) ?? message),
      );
    }
    const entry = add(id, word);
    if (entry.outcome !== "failed" || word === "PASSED") return;
    const title = id.slice(id.indexOf("::") + 2).replaceAll("::", ".");
    const [setup, teardown] = ["setup", "teardown"].map((when) =>
      recall(errors, `ERROR at ${when} of ${title}`),
    );
    const isAside =
      word === "SUB" || hadPassed.has(entry) || (word === "ERROR" && Boolean(teardown) && !setup);
    remember(alsoPassed, id, isAside && recall(alsoPassed, id) !== false);
    const whole = message.endsWith("...") ? "" : message;
    if (!entry.message) tally.say(entry, whole || (recall(errors, title) ?? setup ?? teardown ?? message));
  }

  function takeBack(): void {
    if (!doubtful || tally.isOpen) return;
    tally.summary({ passed: -doubtful.passed, failed: -doubtful.failed, skipped: -doubtful.skipped });
    [doubtful, section, tally.isOpen] = [undefined, "FAILURES", true];
  }

  function readSummary(line: string): void {
    if (numberOf(line, "failed", "error") > 0) takeBack();
    const moved = [...alsoPassed.values()].filter(Boolean).length;
    // pytest counts reports, of which one test may have several and a file that did not load has one.
    const count = {
      passed: Math.max(0, numberOf(line, "passed") - moved),
      failed: Math.max(0, numberOf(line, "failed", "error") - reports) + alsoPassed.size,
      skipped: numberOf(line, "skipped", "xfailed", "xpassed"),
    };
    tally.summary(count);
    alsoPassed.clear();
    doubtful = heading ? count : undefined;
    [section, reports, isFramed] = ["", 0, false];
  }

  return (line) => {
    let match;
    if (PYTEST_SUMMARY.test(line)) {
      if (!isFramed || line.startsWith("=")) readSummary(line);
    } else if (/^=+ test session starts =+$/.test(line)) begin(true);
    else if (!tally.isOpen && /^[.FEsxXu,-]+ +\[ *\d+%\]$/.test(line)) begin(false);
    else if ((match = /^(=+|_+) (\S.*) \1[=_]?$/.exec(line))) {
      const title = match[2] ?? "";
      takeBack();
      // With -q, a file that does not load comes before any progress.
      if (!tally.isOpen && title.startsWith("ERROR collecting ")) begin(false);
      if (line.startsWith("_")) heading = title;
      else [section, heading] = [title, ""];
      if (title === "short test summary info") tally.isOpen = true;
    } else if (!tally.isOpen) return;
    else if (/^(!{3,} .* !{3,}$|FAIL Required test coverage)/.test(line))
      tally.fault(`pytest: ${line.replace(/^!+ | !+$/g, "")}`);
    else if (section === "short test summary info") {
      if ((match = SHORT.exec(line))) readShort(match[1] ?? "SUB", match[2] ?? "", match[3]);
    } else if (heading) {
      // A file's traceback ends in its error, and an assertion begins with it.
      if (line.startsWith("E ") && (!recall(errors, heading) || heading.startsWith("ERROR collecting")))
        remember(errors, heading, line.slice(1, 300).trim());
    } else if (section) return;
    else if ((match = XDIST.exec(line))) add(match[2] ?? "", match[1] ?? "");
    else if ((match = VERBOSE.exec(line))) add(match[1] ?? "", match[2] ?? "");
    else if ((match = /^(\S+\.py) [.FEsxXu,-]+(?: +\[[ \d%/]+\])?$/.exec(line))) tally.file(match[1] ?? "");
  };
};

export const unittest: Reader = (tally) => {
  const tests = new Map<string, Entry>();
  let [ran, failed, unloaded] = [-1, 0, 0];
  let [previous, isTraceback] = ["", false];
  let running: [method: string, owner: string] | undefined;
  let explained: Entry | undefined;

  function add(method: string, owner: string, outcome: Entry["outcome"]): Entry {
    // Python 3.11 added the method to its class.
    const suite = owner.endsWith(`.${method}`) ? owner.slice(0, -method.length - 1) : owner;
    const known = recall(tests, `${suite} ${method}`);
    if (known?.outcome === "failed" || known?.outcome === "fault") return known;
    if (known) tally.change(known, "dropped");
    const isUnloaded = suite.endsWith("._FailedTest");
    const isFixture = /^(setUp|tearDown)(Class|Module)$/.test(method);
    const entry = isUnloaded
      ? tally.fault(`${method} failed to load`)
      : tally.test([suite, method], isFixture ? (outcome === "failed" ? "fault" : "dropped") : outcome);
    if (isUnloaded) unloaded++;
    if (entry.outcome === "failed") failed++;
    remember(tests, `${suite} ${method}`, entry);
    return entry;
  }

  function readVerdict(line: string): void {
    const of = (word: string): number => Number(new RegExp(`(?:\\(|, )${word}=(\\d+)`).exec(line)?.[1] ?? 0);
    const skipped = of("skipped") + of("expected failures");
    // Its numbers have an entry for each subtest and fixture that failed, so names are better.
    if (!explained) failed = of("failures") + of("errors") + of("unexpected successes");
    tally.summary({ passed: Math.max(0, ran - unloaded - failed - skipped), failed, skipped });
    tests.clear();
    [ran, failed, unloaded, explained, running] = [-1, 0, 0, undefined, undefined];
  }

  return (line) => {
    let match;
    if ((match = /^Ran (\d+) tests? in [\d.]+s$/.exec(line))) ran = Number(match[1]);
    else if (ran >= 0 && /^(OK|FAILED|NO TESTS RAN)( \(.*\))?$/.test(line)) readVerdict(line);
    else if (
      previous.startsWith("=====") &&
      (match = /^(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\w+) \(([\w.]+)\)/.exec(line))
    )
      [explained, running] = [add(match[1] ?? "", match[2] ?? "", "failed"), undefined];
    else if (explained) {
      if (isTraceback && /^\S/.test(line)) tally.say(explained, line);
      isTraceback = line.startsWith("Traceback ") || (isTraceback && !/^\S/.test(line));
    } else {
      // A docstring, or what the test prints, comes between its name and its outcome.
      if ((match = /^(\w+) \((\w+\.[\w.]+)\)( \.\.\.|$)/.exec(line))) {
        running = [match[1] ?? "", match[2] ?? ""];
        if (match[3] && line.startsWith("test")) tally.isOpen = true;
      }
      if (
        running &&
        (match =
          /(?:^| \.\.\. )(?:(ok)|(FAIL|ERROR|unexpected success)|skipped ['"].*|expected failure)$/.exec(
            line,
          ))
      ) {
        add(...running, match[1] ? "passed" : match[2] ? "failed" : "skipped");
        if (!line.startsWith(" ")) running = undefined;
      }
    }
    previous = line;
  };
};
