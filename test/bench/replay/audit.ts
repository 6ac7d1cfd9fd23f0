// What a fresh clone makes of the branch, in the morning and at each moment of the night.
import { globMatcher } from "../../../src/system/globs.js";
import { passes } from "./project.js";

/**
 * Runs the project's checks on each tip that a landing wrote, and on the last. Only the last is run again if the
 * baseline found the same files green.
 */
export async function audit(world, { setup, inputs, verify }, changes) {
  const clone = `${world.root}/morning`;
  // A clone of a folder has all of its objects, and so also a tip that the branch has left.
  world.sh(`git clone -q -b night . ${clone}`);
  const git = (command) => world.sh(`git -c core.hooksPath=/dev/null ${command}`, clone);
  const written = world.sh("git reflog --format='%H %gs' night").match(/^\w+(?= landing )/gm) ?? [];
  const last = git("rev-parse night");
  const tips = [...new Set([last, ...written])];
  const green = new Set(changes.map(({ tree }) => tree));
  // Without the note that the user commits on a rough night.
  const treeOf = (tip) => git(`read-tree ${tip}; git rm -qf --cached --ignore-unmatch NOTES; git write-tree`);
  const isWhole = treeOf(last) === changes.at(-1).tree;
  const unknown = tips.filter((tip) => tip === last || !green.has(treeOf(tip)));
  const isInput = globMatcher(inputs);
  let [installed, redTips] = [undefined, 0];
  for (const tip of unknown) {
    git(`checkout -qf ${tip}`);
    const isStale = !installed || git(`diff --name-only -z ${installed} ${tip}`).split("\0").some(isInput);
    git(`clean -qfd${isStale ? "x" : ""}`);
    if (isStale) installed = (await passes(world, [setup], clone)) && tip;
    if (installed && (await passes(world, verify, clone))) continue;
    console.error(`Red: ${git("log -1 --format='%h %s'")}`);
    redTips++;
  }
  return { tips: tips.length, checked: unknown.length, redTips, isWhole };
}
