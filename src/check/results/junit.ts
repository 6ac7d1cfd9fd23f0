import { parseXml, XmlElement } from "@rgrove/parse-xml";
import { constants } from "node:fs";
import { lstat, open, readdir, realpath } from "node:fs/promises";
import { join, posix, sep } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { globMatcher, splitGlob } from "../../system/globs.js";
import { decodeText } from "../../system/text.js";
import { Results, Tally } from "./tally.js";
import type { TestRun } from "./test-run.js";

const MAX_MEGABYTES = 20;
/** Files are stamped by a clock that may be a tick behind `Date.now()`. */
const TICK_MS = 10;

/** The regular files at or below a path. A link is neither one nor a folder, so none is followed. */
async function* filesAt(root: string, path: string): AsyncGenerator<string> {
  const entries = await readdir(join(root, path), { withFileTypes: true }).catch(() => undefined);
  if (!entries) yield path;
  for (const entry of (entries ?? []).sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const below = posix.join(path, entry.name);
    if (entry.isFile()) yield below;
    else if (entry.isDirectory() && entry.name !== "node_modules" && entry.name !== ".git")
      yield* filesAt(root, below);
  }
}

const CONTROL = /[^\P{Cc}\t\n\r]|&#(x0*1b|0*27);(\[[\d;]*m)?/giu;

const elementsOf = (element: XmlElement): XmlElement[] =>
  element.children.filter((child) => child instanceof XmlElement);

/** What mocha and pytest call the one suite that holds everything. */
const ROOT_SUITE = /^(Mocha Tests|Root Suite|pytest)$/;
const SOURCE = /^\S+\.[cm]?[jt]sx?$/;

function readCase(tally: Tally, element: XmlElement, suites: string[]): void {
  const { name = "", classname = "", file } = element.attributes;
  const children = elementsOf(element);
  const problem = children.find((child) => child.name === "failure" || child.name === "error");
  const isSkipped = children.some(
    (child) => child.name === "skipped" && (!problem || child.attributes.type === "todo"),
  );
  const message = problem?.attributes.message;
  // A file that did not load, in the words of pytest, vitest and node:test, and a hook of mocha's.
  const isFault =
    message === "collection failure" ||
    (SOURCE.test(name) && (name === classname || message === "test failed")) ||
    /^"(before|after) (all|each)" hook/.test(name);
  // node:test gives every case the class "test".
  const owner = classname === "test" || classname === name || suites.includes(classname) ? "" : classname;
  const outcome = isSkipped ? "skipped" : !problem ? "passed" : isFault ? "fault" : "failed";
  const parts = [...suites.filter((suite) => !isFault || suite !== name), owner, name];
  const entry = tally.test(parts, outcome, file ?? (SOURCE.test(classname) ? classname : undefined));
  tally.say(entry, message);
  tally.explain(entry);
  for (const line of problem?.text.split("\n", 20) ?? []) tally.hear(line);
}

function readSuite(tally: Tally, element: XmlElement, suites: string[]): void {
  if (element.name === "testcase") return readCase(tally, element, suites);
  const { name = "" } = element.attributes;
  const inner = element.name === "testsuite" && !ROOT_SUITE.test(name) ? [...suites, name] : suites;
  for (const child of elementsOf(element)) {
    if (/^test(case|suite)$/.test(child.name)) readSuite(tally, child, inner);
    else if (child.name === "error" || child.name === "failure")
      tally.fault(inner.join(" > ") || "A suite failed", child.attributes.message ?? child.text);
  }
}

async function parseReport(path: string): Promise<XmlElement> {
  // The check's processes may have put a link or a pipe in the file's place.
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const { size } = await file.stat();
    if (size > MAX_MEGABYTES * 2 ** 20) throw new Error(`it is larger than ${MAX_MEGABYTES} MB`);
    const { buffer, bytesRead } = await file.read(Buffer.alloc(size), 0, size, 0);
    // Runners copy a test's colours into the report, though XML allows no control characters.
    const text = stripVTControlCharacters(decodeText(buffer.subarray(0, bytesRead)));
    // The parser reads no DTD, so an entity that one defines stays as it is written.
    const { root } = parseXml(text.replace(CONTROL, ""), { ignoreUndefinedEntities: true });
    if (!root || !/^testsuites?$/.test(root.name)) throw new Error("it is not JUnit XML");
    return root;
  } finally {
    await file.close();
  }
}

/**
 * Reads the JUnit XML reports that match the glob below `cwd` and were written at or after `since`, in
 * milliseconds. Nothing if there are none. One that cannot be read is a fault.
 */
export async function readReports(cwd: string, glob: string, since: number): Promise<TestRun | undefined> {
  const matches = globMatcher([glob]);
  const { base } = splitGlob(glob);
  const [root, start] = await Promise.all(
    [cwd, join(cwd, base)].map((path) => realpath(path).catch(() => "")),
  );
  if (!root || !(start + sep).startsWith(root + sep)) return undefined;
  const results = new Results(cwd);
  const tally = new Tally(results, "JUnit");
  for await (const path of filesAt(root, base)) {
    // A glob may name a folder, which holds other files too.
    const isReport =
      path.endsWith(".xml") || path === base || posix.extname(path) === (posix.extname(glob) || ".xml");
    if (!isReport || !matches(path)) continue;
    const stats = await lstat(join(root, path)).catch(() => undefined);
    if (!stats?.isFile() || stats.mtimeMs < since - TICK_MS) continue;
    try {
      readSuite(tally, await parseReport(join(root, path)), []);
    } catch (error) {
      tally.fault(`${path} could not be read`, (error as Error).message.split("\n")[0]);
    }
    tally.summary();
  }
  return results.run;
}
