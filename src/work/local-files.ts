import { readdirSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { makePrivateFolder } from "../system/disk.js";
import type { Git } from "../system/git/git.js";
import { statOf } from "../system/git/raw-path.js";
import type { Repository } from "../system/git/repository.js";
import { ignoredEntries } from "../system/git/snapshot.js";
import { globMatcher } from "../system/globs.js";
import { decodeText } from "../system/text.js";

// The user's ignored files that a worktree needs.

export const INCLUDE_FILE = ".worktreeinclude";
// What the CLI reads in a project, except for the CLI's own worktrees.
const INSTRUCTIONS = globMatcher([
  "CLAUDE.md",
  "CLAUDE.local.md",
  ".mcp.json",
  ".claude",
  "!**/.claude/worktrees",
]);

/** The CLI's instruction files, an ignored hooks folder such as husky's, and what `.worktreeinclude` names. */
export async function localFiles({ git, root, programs }: Repository, scratch: string): Promise<string[]> {
  const [ignored, named] = await Promise.all([ignoredEntries(git), namedByUser(git, root, scratch)]);
  const hooksFolder = programs.hooksPath?.replace(/^\.\/|\/$/g, "");
  const isHook = (path: string): boolean =>
    hooksFolder !== undefined && (`${path}/`.startsWith(`${hooksFolder}/`) || path === dirname(hooksFolder));
  const entries = ignored
    .map((path) => path.replace(/\/$/, ""))
    .flatMap((path) =>
      basename(path) === ".claude" && statOf(join(root, path))?.isDirectory()
        ? readdirSync(join(root, path)).map((name) => `${path}/${name}`)
        : path,
    );
  return [...new Set([...entries.filter((path) => INSTRUCTIONS(path) || isHook(path)), ...named])];
}

async function namedByUser(git: Git, root: string, scratch: string): Promise<string[]> {
  const patterns = await readFile(join(root, INCLUDE_FILE)).catch(() => undefined);
  if (!patterns) return [];
  const cleaned = join(makePrivateFolder(scratch), INCLUDE_FILE);
  await writeFile(cleaned, decodeText(patterns).replace(/[ \t]*\r\n?|[ \t]+$/gm, "\n"));
  // Untracked files that are not ignored come along too, but the checkout has those already.
  return git.fields(["ls-files", "-z", "--others", "--ignored", `--exclude-from=${cleaned}`]);
}
