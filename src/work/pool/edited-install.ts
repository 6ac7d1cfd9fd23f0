import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { inSlices } from "../../system/disk.js";
import { statOf } from "../../system/git/raw-path.js";
import { stampOf, type Made } from "./made.js";
import { slotFile } from "./pool.js";

// Builds and caches are rewritten by any run of the tests, and packages are not.
const INSTALLED = /(^|\/)(node_modules|site-packages)\//;
const CACHED = /\/(\.cache|\.vite|\.tmp|__pycache__)\//;

/** The files of installed packages in a slot that have changed or gone since `setup` made them. */
export async function editedInstall(root: string): Promise<string[]> {
  const text = await readFile(slotFile(root, "made"), "utf8").catch(() => undefined);
  const { made } = JSON.parse(text ?? "{}") as { made?: Made };
  const edited = await inSlices(
    (made?.stamps ?? []).filter(([path]) => INSTALLED.test(path) && !CACHED.test(path)),
    ([path, stamp]) => {
      const stat = statOf(join(root, path));
      return stat && stampOf(stat) === stamp ? [] : [path];
    },
  );
  return edited.flat();
}
