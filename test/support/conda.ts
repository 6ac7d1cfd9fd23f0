import { execFileSync } from "node:child_process";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { findExecutable, pathFolders } from "../../src/system/process/executables.js";
import { cacheFolder } from "./programs.js";

/** The folder of a conda-forge package's programs, installed on first use. Nothing without micromamba. */
export function condaPrograms(spec) {
  const prefix = join(cacheFolder(), spec.replace("=", "_"));
  // An installation cannot be moved, so a file says that it is whole.
  const done = join(prefix, "installed");
  if (!existsSync(done)) {
    const micromamba = findExecutable("micromamba", pathFolders(process.env));
    if (!micromamba) return undefined;
    console.error(`Installing ${spec} into ${prefix} (once)`);
    rmSync(prefix, { recursive: true, force: true });
    const source = ["--override-channels", "--channel=conda-forge"];
    execFileSync(micromamba, ["create", "--yes", "--quiet", "--prefix", prefix, ...source, spec]);
    writeFileSync(done, "");
  }
  return join(prefix, "bin");
}
