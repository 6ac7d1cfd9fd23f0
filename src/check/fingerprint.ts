import { createHash } from "node:crypto";
import { createReadStream, type Dirent, type Stats } from "node:fs";
import { lstat, readdir, readlink, realpath, stat } from "node:fs/promises";
import { join, sep } from "node:path";
import { pipeline } from "node:stream/promises";
import { errnoOf } from "../system/failure.js";
import { globMatcher, searchRoots } from "../system/globs.js";
import type { Fingerprints } from "../task/events.js";

// Merely running the tests writes to these. They count only where a glob names them.
const BY_PRODUCTS = [".git", "node_modules", "__pycache__", ".pytest_cache", ".DS_Store"];

/** Reads the files themselves and not git, which a subagent can tell to look away. */
export async function fingerprint(directory: string, globs: string[]): Promise<Fingerprints> {
  const matches = globMatcher(globs);
  const skipped = BY_PRODUCTS.filter((name) => !globs.some((glob) => glob.split("/").includes(name)));
  const prints = new Map<string, string>();

  /** `above` holds the real paths of the linked folders on the way here, so that a circle of links ends. */
  const visit = async (path: string, entry: Dirent | Stats, above: string[]): Promise<void> => {
    const whole = join(directory, path);
    if (!entry.isDirectory() && matches(path) && !prints.has(path))
      prints.set(path, await printOf(whole, entry));
    if (entry.isSymbolicLink()) {
      const target = await realpath(whole).catch(() => undefined);
      if (!target || above.some((folder) => join(folder, sep).startsWith(join(target, sep)))) return;
      above = [...above, target];
    } else if (!entry.isDirectory()) return;
    for (const child of await readdir(whole, { withFileTypes: true }).catch(() => []))
      if (!skipped.includes(child.name))
        await visit(path ? `${path}/${child.name}` : child.name, child, above);
  };
  for (const root of searchRoots(globs)) {
    const entry = await lstat(join(directory, root, ".")).catch(() => undefined);
    if (entry) await visit(root, entry, [directory]);
  }
  return Object.fromEntries(prints);
}

async function printOf(file: string, entry: Dirent | Stats): Promise<string> {
  const hash = createHash("sha256");
  try {
    if (entry.isSymbolicLink()) hash.update(`link ${await readlink(file)}\0`);
    const target = await stat(file);
    hash.update(target.mode & 0o100 ? "x" : "-");
    if (target.isFile()) await pipeline(createReadStream(file), hash, { end: false });
  } catch (error) {
    hash.update(`unreadable ${errnoOf(error)}`);
  }
  return hash.digest("base64url").slice(0, 22);
}
