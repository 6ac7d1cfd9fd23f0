import { existsSync } from "node:fs";
import { join } from "node:path";
import { ConfigFile } from "../daemon/settings/config-file.js";
import { PROJECT_FILE } from "../daemon/settings/project-file.js";
import { isTrusted } from "../daemon/settings/trust.js";
import { walk } from "../system/disk.js";
import { homePath } from "../system/home.js";
import { Pool } from "../work/pool/pool.js";
import { ok, warn, type Finding } from "./finding.js";
import { projectFileHere } from "./project.js";

export function projectCheck(): Finding {
  const file = projectFileHere();
  if (!file) return ok(`no ${PROJECT_FILE} here; \`claude-orchestrator init\` proposes one`);
  return isTrusted(homePath(), file)
    ? ok(`${file.path} is trusted; \`claude-orchestrator doctor --trial\` tries it`)
    : warn(
        `${file.path} is not trusted as it is now, so no task starts here`,
        "Read it, and run `claude-orchestrator trust`.",
      );
}

async function bytesIn(folders: string[]): Promise<number> {
  let bytes = 0;
  // A running task can remove a file under the walk, which then counts what it had seen.
  for (const folder of folders.filter((path) => existsSync(path)))
    await walk(folder, (_path, stat) => (bytes += stat.blocks * 512) >= 0).catch(() => undefined);
  return bytes;
}

const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(bytes < 1e7 ? 1 : 0)} MB`;

export async function diskCheck(): Promise<Finding> {
  const home = homePath();
  const limit = new ConfigFile(home).lenient().kept_worktrees;
  const slots = new Pool(home, () => limit).all();
  const pathsOf = (isOwned: boolean): string[] =>
    slots.filter(({ owner }) => Boolean(owner) === isOwned).map(({ path }) => path);
  const [kept, used] = [
    await bytesIn(pathsOf(false)),
    await bytesIn([join(home, "worktrees"), ...pathsOf(true)]),
  ];
  return ok(
    `${megabytes(used)} in tasks' worktrees, and ${megabytes(kept)} in ${pathsOf(false).length} of at most ${limit} kept for reuse, which \`claude-orchestrator clean\` frees`,
  );
}
