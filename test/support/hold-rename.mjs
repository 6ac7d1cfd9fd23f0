// Preloaded into a daemon, freezes it just before it renames or links a file to HOLD_RENAME_TO, and says "held".
// No file system can be made to pause there, and a kill from outside would race with the renames.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

for (const [owner, name] of [
  [fs, "renameSync"],
  [fs, "linkSync"],
  [fs, "rename"],
  [fs.promises, "rename"],
]) {
  const rename = owner[name];
  owner[name] = (from, to, ...rest) => {
    if (to === process.env.HOLD_RENAME_TO) {
      fs.writeSync(1, "held\n");
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
    }
    return rename(from, to, ...rest);
  };
}
syncBuiltinESMExports();
