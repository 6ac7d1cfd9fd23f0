import { existsSync, linkSync } from "node:fs";
import { dirname, join } from "node:path";
import { inSlices, makePrivateFolder } from "../disk.js";
import type { Git } from "./git.js";

const fileOf = (folder: string, id: string): string => join(folder, id.slice(0, 2), id.slice(2));

/**
 * Gives an object folder these objects for itself, so that no `git gc` elsewhere takes them. One that is a file in
 * one of the `sources` becomes a hard link, and so takes no more room.
 */
export async function keepObjects(git: Git, ids: string[], sources: string[], folder: string): Promise<void> {
  const link = (id: string): boolean => {
    const target = fileOf(folder, id);
    if (existsSync(target)) return true;
    const source = sources.map((other) => fileOf(other, id)).find((file) => existsSync(file));
    if (!source) return false;
    try {
      makePrivateFolder(dirname(target));
      linkSync(source, target);
      return true;
    } catch {
      // It is on another disk.
      return false;
    }
  };
  const unlinked = (await inSlices(new Set(ids), (id) => (link(id) ? [] : `${id}\n`))).flat();
  if (unlinked.length > 0)
    await git.run(
      ["pack-objects", "--quiet", "--window=0", join(makePrivateFolder(join(folder, "pack")), "pack")],
      {
        input: unlinked.join(""),
      },
    );
}
