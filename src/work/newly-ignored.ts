import { basename } from "node:path";
import { nulTerminated } from "../system/git/git.js";
import { changedPaths } from "../system/git/trees.js";
import type { Checkout } from "./checkout.js";

// A folder with more is installed or built, as `node_modules` is, and too big to copy.
const MAX_FILES_IN_FOLDER = 200;

/** What the `.gitignore` files in `tree` hide, and the user's rules do not. `start` is the user's files. */
export async function newlyIgnored(
  { git, user }: Checkout,
  start: string,
  tree: string,
): Promise<{ files: string[]; bigFolders: string[] }> {
  const hasNewRules = (await changedPaths(git, start, tree)).some((path) => basename(path) === ".gitignore");
  const ignored = hasNewRules
    ? await git.fields(["ls-files", "-z", "--others", "--ignored", "--exclude-standard"])
    : [];
  if (ignored.length === 0) return { files: [], bigFolders: [] };
  // With "./" no name is read as pathspec magic. It gives up on a path that lies behind a link of the user's.
  const input = nulTerminated(ignored.map((path) => `./${path}`));
  const byUser = new Set(
    await user.git.fields(["check-ignore", "-z", "--stdin", "--no-index"], { input, accept: [1, 128] }),
  );
  const hidden = ignored.filter((path) => !byUser.has(`./${path}`));

  const topOf = (path: string): string => path.replace(/\/.*/s, "/");
  const counts = new Map<string, number>();
  for (const top of hidden.map(topOf)) counts.set(top, (counts.get(top) ?? 0) + 1);
  const bigFolders = [...counts].flatMap(([top, count]) => (count > MAX_FILES_IN_FOLDER ? top : []));
  return { files: hidden.filter((path) => !bigFolders.includes(topOf(path))), bigFolders };
}
