import { expect } from "chai";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { withWorld, world } from "../support/each.js";
import { completed, folderOf, gitStateOf, pathsIn, running } from "../support/isolated.js";
import { CHECKOUT } from "../support/programs.js";
import { until } from "../support/until.js";

const FIXTURE = join(CHECKOUT, "fixtures", "home-format-1");
// The fixture's isolated task, whose unmerged work is new.txt.
const task_id = "tabf4a9a";

/** Its record, and its checkout as `git worktree add` made it, with a copied-in file and a person's edits. */
function leaveAsReleased() {
  for (const name of [`tasks/${task_id}.ndjson`, `files/${task_id}/diff.json`, "config.json"]) {
    const text = readFileSync(join(FIXTURE, name), "utf8");
    world.write(
      join(world.home, name),
      text.replaceAll("@WORLD@", world.root).replaceAll("@CLI@", world.env.CLAUDE_ORCHESTRATOR_CLAUDE),
    );
  }
  const bundle = world.write(`${world.root}/bundle`, readFileSync(join(FIXTURE, "repository.bundle")));
  world.sh(`git init -qb main; git fetch -qu ${bundle} 'refs/heads/*:refs/heads/*'; git reset -q --hard
    git config user.name user; git config user.email user@localhost
    git worktree add -q --detach ${folderOf({ task_id })} claude-orchestrator/${task_id}
    printf 'copied.env\\0' > .git/worktrees/${task_id}/claude-orchestrator-included`);
  world.sh("echo hand >> new.txt; echo hand > by-hand; echo KEY=1 > copied.env", folderOf({ task_id }));
}

describe("a linked worktree of format 1", () => {
  withWorld({ standIn: true, connect: false, prepare: leaveAsReleased });
  const linked = () => world.sh("git worktree list --porcelain").match(/^worktree/gm).length - 1;

  it("shows its diff, merges with its hand edits, and can be undone", async () => {
    const client = await world.connect();
    const own = await client.call("get_task_diff", { task_id });
    expect([pathsIn(own), own.also_merges]).to.eql([["new.txt"], 1]);
    expect(pathsIn(await client.call("get_task_diff", { task_id, scope: "merge" }))).to.eql([
      "by-hand",
      "new.txt",
    ]);
    expect(await client.call("merge_task", { task_id })).to.eql({
      merged: true,
      files: ["by-hand", "new.txt"],
    });
    expect([world.read("new.txt"), world.worktrees(), linked()]).to.eql(["work\nhand\n", [], 0]);
    await client.call("undo_merge", { task_id });
    expect(world.sh("git status --porcelain")).to.equal("");
  });

  it("gets a repository of its own at the daemon's start, with its commits and what it had staged", async () => {
    const folder = folderOf({ task_id });
    world.sh("git add new.txt; git commit -qm by-hand; git add by-hand", folder);
    const state = () => world.sh("git rev-parse HEAD; git status --porcelain; git reflog", folder);
    const before = state();
    await world.connect();
    await until(() => world.read(`${world.home}/old-refs.json`) === "[]");
    expect([state(), linked()]).to.eql([before, 0]);
  });

  it("takes a follow-up, whose git no longer reaches the user's", async () => {
    world.sh("echo stashed >> a.txt; git stash -q");
    const stashAndRefs = () =>
      gitStateOf()
        .split("\n")
        .filter((line) => /^[0-9a-f]{40} /.test(line));
    const before = stashAndRefs();
    const client = await world.connect();
    const command =
      "grep KEY copied.env; git stash clear; git branch extra; echo more >> by-hand; git commit -am more";
    expect(completed(await client.followUp(task_id, running(command))).files_changed).to.eql(["by-hand"]);
    expect([stashAndRefs(), linked()]).to.eql([before, 0]);
    expect((await client.call("merge_task", { task_id })).files).to.eql(["by-hand", "new.txt"]);
    expect([world.read("by-hand"), world.read("new.txt")]).to.eql(["hand\nmore\n", "work\nhand\n"]);
  });
});
