import { chmodSync, createReadStream, createWriteStream } from "node:fs";
import { rename } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { inSlices } from "../../system/disk.js";
import { type Git } from "../../system/git/git.js";
import { rawPath, statOf } from "../../system/git/raw-path.js";
import type { Repository } from "../../system/git/repository.js";
import { checkOutFiles, withScratchIndex } from "../../system/git/snapshot.js";
import { ABSENT, indexEntry, type TreeChange } from "../../system/git/trees.js";
import type { LocalForm } from "../../work/undo-point.js";
import type { MergePlan } from "./plan-merge.js";

export type LocalForms = Map<string, LocalForm>;

const isFileMode = (mode: string): boolean => mode.startsWith("100");

/** The line ends of files in a folder, for those that git stores with LF and passes through no filter. */
async function lineEnds(
  git: Git,
  scratch: string,
  folder: string,
  changes: TreeChange[],
  side: "old" | "new",
): Promise<Map<string, "lf" | "crlf">> {
  if (changes.length === 0) return new Map();
  const input = changes.map((change) => indexEntry(change, side));
  const listed = await withScratchIndex(git, scratch, async (indexed) => {
    await indexed.run(["update-index", "-z", "--index-info"], { input });
    return indexed.at(folder).with({ GIT_WORK_TREE: folder }).fields(["ls-files", "-z", "--eol"]);
  });
  const ends = new Map<string, "lf" | "crlf">();
  for (const entry of listed) {
    const [, eol, path] = /^i\/lf +w\/(lf|crlf) [^\t]*\t(.*)$/s.exec(entry) ?? [];
    if (path) ends.set(path, eol as "lf" | "crlf");
  }
  // What LFS stores is a pointer, whose line ends say nothing of the file's.
  const filters = await git.fields(["check-attr", "-z", "--stdin", "filter"], { input: [...ends.keys()] });
  for (let at = 0; at < filters.length; at += 3)
    if (!/^(unspecified|unset)$/.test(filters[at + 2] ?? "")) ends.delete(filters[at] ?? "");
  return ends;
}

/** The forms of the user's files that the changes replace or delete. */
export async function localFormsOf(
  { git, gitDir, root }: Repository,
  scratch: string,
  changes: TreeChange[],
): Promise<LocalForms> {
  const files = changes.filter(({ oldMode }) => isFileMode(oldMode));
  const ends = await lineEnds(git.with({ GIT_DIR: gitDir }), scratch, root, files, "old");
  const forms: LocalForms = new Map();
  await inSlices(files, ({ path }) => {
    const stat = statOf(join(root, path));
    if (stat?.isFile()) forms.set(path, { mode: stat.mode & 0o777, eol: ends.get(path) });
  });
  return forms;
}

/** Writes the files that arrive into a folder, as a checkout would but in their local forms. */
export async function stageFiles(
  repo: Repository,
  scratch: string,
  folder: string,
  { to, changes }: MergePlan,
  forms: LocalForms,
): Promise<void> {
  const arriving = changes.filter(({ newMode }) => newMode !== ABSENT);
  if (arriving.length === 0) return;
  const paths = arriving.map(({ path }) => path);
  await checkOutFiles(repo.git, scratch, to, paths, `--prefix=${folder}/`);

  const formed = arriving.filter(({ path, newMode }) => isFileMode(newMode) && forms.has(path));
  const texts = formed.filter(({ path }) => forms.get(path)?.eol);
  const git = repo.git.with({ GIT_DIR: repo.gitDir });
  for (const [path, eol] of await lineEnds(git, scratch, folder, texts, "new"))
    if (eol !== forms.get(path)?.eol)
      await convertLineEnds(join(folder, path), eol === "lf" ? ["\n", "\r\n"] : ["\r", ""]);
  await inSlices(formed, ({ path, oldMode, newMode }) => {
    const mode = forms.get(path)?.mode ?? 0;
    const changed = newMode === "100755" ? mode | ((mode & 0o444) >> 2) : mode & 0o666;
    chmodSync(rawPath(join(folder, path)), oldMode === newMode || oldMode === ABSENT ? mode : changed);
  });
}

async function convertLineEnds(file: string, [from, to]: [string, string]): Promise<void> {
  const draft = rawPath(`${file}.claude-orchestrator-draft`);
  await pipeline(
    createReadStream(rawPath(file), "latin1"),
    async function* (chunks: AsyncIterable<string>) {
      for await (const chunk of chunks) yield chunk.replaceAll(from, to);
    },
    createWriteStream(draft, "latin1"),
  );
  await rename(draft, rawPath(file));
}
