// A repository's real commits, as work to hand out.
import { execFileSync } from "node:child_process";

const TEST_FILE = /(^|\/)(tests?|__tests__|spec|testdata|__snapshots__)\/|[._-](test|spec|tst)\.|(^|\/)test_/;
const PROSE_FILE = /\.(md|rst|txt)$|^(\.github|docs)\/|^LICENSE/;
const SOURCE_FILE = /\.([cm]?[jt]sx?|py|go|rs)$/;

export const isTest = (path) => TEST_FILE.test(path);

export class History {
  constructor(repository, range) {
    this.repository = repository;
    this.commits = this.git("rev-list", "--first-parent", "--reverse", range).trim().split("\n");
    this.start = this.git("rev-parse", `${this.commits[0]}^`).trim();
  }

  // As latin1, so that a patch keeps its bytes.
  git(...args) {
    return execFileSync("git", ["-C", this.repository, ...args], { encoding: "latin1", maxBuffer: 1 << 28 });
  }

  /** What `commit` changes since `parent`. A merge has the words of the last commit that it brought. */
  change(parent, commit) {
    const diff = (...args) =>
      this.git("--literal-pathspecs", "diff", "--no-renames", parent, commit, ...args);
    const files = diff("--name-only", "-z").split("\0").filter(Boolean);
    const author = this.git("rev-list", "--parents", "-1", commit).trim().split(" ")[2] ?? commit;
    return {
      name: commit.slice(0, 7),
      message: Buffer.from(this.git("log", "-1", "--format=%B", author), "latin1").toString(),
      files,
      patchOf(isWanted = () => true) {
        const wanted = files.filter(isWanted);
        return wanted.length > 0 ? diff("--binary", "--", ...wanted) : "";
      },
    };
  }
}

const OPPOSITES = {
  " === ": " !== ",
  " !== ": " === ",
  " == ": " != ",
  " != ": " == ",
  " && ": " || ",
  " not ": " ",
};
const CONDITION = new RegExp(`^(\\+\\s*(?:\\} else |el)?if\\b.*?)(${Object.keys(OPPOSITES).join("|")})`, "m");

/** Patches that may break a change: its tests without its code, and its first new condition turned round. */
export function damaged({ files, patchOf }) {
  const isCode = (path) => SOURCE_FILE.test(path) && !isTest(path);
  const [code, rest] = [patchOf(isCode), patchOf((path) => !isCode(path))];
  const mutated = code.replace(CONDITION, (_, before, operator) => before + OPPOSITES[operator]);
  return [
    ...(code && files.some(isTest) ? [{ kind: "left-out", patch: rest }] : []),
    ...(mutated === code ? [] : [{ kind: "mutated", patch: mutated + rest }]),
  ];
}

/** Code follows the code before it. Prose waits only for earlier changes to the same files. */
export function awaitedBy({ files }, earlier) {
  const hasCode = (paths) => paths.some((path) => !PROSE_FILE.test(path));
  const before = [
    hasCode(files) && earlier.findLast((other) => hasCode(other.files)),
    ...files.map((path) => earlier.findLast((other) => other.files.includes(path))),
  ];
  return [...new Set(before.filter(Boolean).map(({ name }) => name))];
}
