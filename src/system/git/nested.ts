import { join } from "node:path";
import type { Git } from "./git.js";
import { readConfig, withoutPrograms } from "./programs.js";
import { statOf } from "./raw-path.js";
import { nestedIn } from "./snapshot.js";

/** Whether a repository that a subagent may have made has uncommitted changes. Runs nothing that its config names. */
export async function hasChanges(git: Git): Promise<boolean> {
  const inert = withoutPrograms(git, await readConfig(git));
  if (await inert.line(["status", "--porcelain", "--ignore-submodules=dirty"])) return true;
  for (const path of await nestedIn(git))
    if (!statOf(join(git.cwd, path))?.isSymbolicLink() && (await hasChanges(git.at(join(git.cwd, path)))))
      return true;
  return false;
}
