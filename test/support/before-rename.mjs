// Preloaded into a daemon, runs the shell command BEFORE_RENAME once, just before a file is moved to RENAME_TO.
// From outside, nothing can be timed to fall in the midst of a swap.
import { execSync } from "node:child_process";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

let hasRun = false;
for (const name of ["renameSync", "linkSync"]) {
  const rename = fs[name];
  fs[name] = (from, to) => {
    if (to === process.env.RENAME_TO && !hasRun) {
      hasRun = true;
      execSync(process.env.BEFORE_RENAME);
    }
    return rename(from, to);
  };
}
syncBuiltinESMExports();
