import { join } from "node:path";
import type { Git } from "./git.js";
import { statOf } from "./raw-path.js";
import { nestedIn } from "./snapshot.js";

/** Whether a repository that a subagent may have made has uncommitted changes. Runs nothing that its config names. */
export async function hasChanges(git: Git): Promise<boolean> {
  const fields = await git.fields(
    ["config", "-z", "--show-scope", "--name-only", "--get-regexp", "^filter\\."],
    {
      accept: [1],
    },
  );
  const own = fields.filter((_, at) => at % 2 === 1 && !/^(system|global)$/.test(fields[at - 1] ?? ""));
  const blanked = own.flatMap((key, at): [string, string][] => [
    [`GIT_CONFIG_KEY_${at}`, key],
    [`GIT_CONFIG_VALUE_${at}`, ""],
  ]);
  const inert = git.with({ ...Object.fromEntries(blanked), GIT_CONFIG_COUNT: String(own.length) });
  if (await inert.line(["status", "--porcelain", "--ignore-submodules=dirty"])) return true;
  for (const path of await nestedIn(git))
    if (!statOf(join(git.cwd, path))?.isSymbolicLink() && (await hasChanges(git.at(join(git.cwd, path)))))
      return true;
  return false;
}
