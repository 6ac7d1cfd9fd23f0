// The plain script that the product is compared with. On its way it finds out what each commit is.
import { timed } from "../measure.js";
import { damaged, isTest } from "./history.js";
import { passes } from "./project.js";

const MAX_BROKEN = 6;

/**
 * Makes a worktree for each commit, runs the checks and merges. A commit that is red here is joined with the next.
 * Only that is timed, and not the runs that sort the commits.
 */
export async function baseline(world, history, { setup, verify }) {
  const changes = [];
  const cwd = `${world.root}/plain`;
  const apply = (patch, flags = "") => {
    const file = world.write(`${world.root}/patch`, Buffer.from(patch, "latin1"));
    world.sh(`git apply --index --allow-empty --whitespace=nowarn ${flags} ${file}`, cwd);
  };
  let [parent, ms, red] = [history.start, 0, 0];
  world.sh("git branch plain");
  for (const commit of history.commits) {
    const change = history.change(parent, commit);
    if (change.files.length === 0) continue;
    let isGreen;
    ms += await timed(async () => {
      world.sh(`git worktree add -q --detach ${cwd} plain`);
      apply(change.patchOf());
      world.sh("git -c core.hooksPath=/dev/null commit -qm change", cwd);
      isGreen = await passes(world, [setup, ...verify], cwd);
      if (isGreen) world.sh("git branch -f plain HEAD", cwd);
    });
    const failsWith = (patch) => {
      world.sh("git read-tree -u --reset HEAD~", cwd);
      apply(patch);
      return passes(world, verify, cwd).then((passed) => !passed);
    };
    if (isGreen) {
      const editsTests = /^--- a\//m.test(change.patchOf(isTest));
      const changesExpectation = editsTests && (await failsWith(change.patchOf((path) => !isTest(path))));
      const broken = [];
      for (const one of changes.flatMap((other) => other.broken).length < MAX_BROKEN ? damaged(change) : [])
        if (await failsWith(one.patch)) broken.push(one);
      changes.push({ ...change, changesExpectation, broken, tree: world.sh("git rev-parse plain^{tree}") });
      parent = commit;
    } else red++;
    world.sh(`git worktree remove --force ${cwd}`);
  }
  return { changes, red, ms };
}
