import { createHash } from "node:crypto";
import { createReadStream, type Dirent, type Stats } from "node:fs";
import { lstat, readdir, readlink, stat } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Fingerprints } from "../task/events.js";
import { errnoOf } from "../task/failure.js";
import { globMatcher, searchRoots } from "../task/globs.js";

// Merely running the tests writes to these. They count only where a glob names them.
const BY_PRODUCTS = [".git", "node_modules", "__pycache__", ".pytest_cache", ".DS_Store"];

/** Reads the files themselves and not git, which a subagent can tell to look away. */
export async function fingerprint(directory: string, globs: string[]): Promise<Fingerprints> {
  const matches = globMatcher(globs);
  const skipped = BY_PRODUCTS.filter((name) => !globs.some((glob) => glob.split("/").includes(name)));
  const prints = new Map<string, string>();

  const visit = async (path: string, entry: Dirent | Stats): Promise<void> => {
    if (!entry.isDirectory()) {
      if (matches(path) && !prints.has(path)) prints.set(path, await printOf(join(directory, path), entry));
      return;
    }
    for (const child of await readdir(join(directory, path), { withFileTypes: true }).catch(() => []))
      if (!skipped.includes(child.name)) await visit(path ? `${path}/${child.name}` : child.name, child);
  };
  for (const root of searchRoots(globs)) {
    const entry = await lstat(join(directory, root, ".")).catch(() => undefined);
    if (!entry) continue;
    await visit(root, entry);
    // A glob that spells out a linked folder means the files in it.
    const target = entry.isSymbolicLink() && (await stat(join(directory, root)).catch(() => undefined));
    if (target && target.isDirectory()) await visit(root, target);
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
