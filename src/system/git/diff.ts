import { fieldsOf, type Git } from "./git.js";
import { shownPath } from "./raw-path.js";

// More than any reader pages through; the list of files stays whole.
const MAX_PATCH_BYTES = 16 * 1024 * 1024;
const LEFT_OUT = "[left out: the patch is longer than 16 MB]\n";
// To compare lines git takes nearly three times a file's size in memory. A larger file shows as a binary one.
const MAX_TEXT = ["-c", "core.bigFileThreshold=64m"];

export interface LineCount {
  added: number;
  removed: number;
  /** How many files were renamed. Each has two paths in a list of changed files. */
  renames?: number;
}

export interface FileDiff {
  path: string;
  change: "added" | "modified" | "deleted" | "renamed";
  /** The earlier path of a renamed file. */
  from?: string;
  /** Line counts; a binary file has none. */
  added?: number;
  removed?: number;
  patch: string;
}

const CHANGES: Record<string, FileDiff["change"]> = { A: "added", D: "deleted", R: "renamed" };

export const pathsOf = (files: FileDiff[]): string[] =>
  files.flatMap(({ path, from }) => (from ? [from, path] : path));

export const linesOf = (files: FileDiff[]): LineCount => ({
  added: files.reduce((sum, { added = 0 }) => sum + added, 0),
  removed: files.reduce((sum, { removed = 0 }) => sum + removed, 0),
  renames: files.filter(({ from }) => from).length || undefined,
});

export async function diffTrees(
  git: Git,
  from: string,
  to: string,
  flags: string[] = [],
): Promise<FileDiff[]> {
  if (from === to) return [];
  const diff = ["diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"];
  const list = [...MAX_TEXT, ...diff, "-z", "--raw", "--numstat"];
  const { stdout, isCut } = await git.run([...list, "--patch", ...flags, from, to], {
    maxBytes: MAX_PATCH_BYTES,
  });
  // An empty field ends the list of files. If the output was cut before that, the list is asked for alone.
  const end = stdout.indexOf("\0\0");
  const fields = end < 0 ? await git.fields([...list, from, to]) : fieldsOf(stdout.subarray(0, end + 1));
  const sections = end < 0 ? [] : stdout.toString("utf8", end + 2).split(/(?<=\n)(?=diff --git )/);
  if (isCut) sections.pop();

  const files: FileDiff[] = [];
  let [field, section] = [0, 0];
  const next = (): string => shownPath(fields[field++] ?? "");
  while (fields[field]?.startsWith(":")) {
    const status = next().split(" ")[4]?.[0] ?? "";
    const earlier = status === "R" ? next() : undefined;
    // A file that became a link, or the reverse, is shown as a removal and an addition.
    const text = sections.slice(section, (section += status === "T" ? 2 : 1)).join("");
    files.push({
      path: next(),
      change: CHANGES[status] ?? "modified",
      from: earlier,
      patch: text || LEFT_OUT,
    });
  }
  for (const file of files) {
    const [added, removed] = next().split("\t");
    if (file.from !== undefined) field += 2;
    if (added !== "-") Object.assign(file, { added: Number(added), removed: Number(removed) });
  }
  return files;
}
