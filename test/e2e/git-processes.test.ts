import { expect } from "chai";
import { withWorld, world } from "../support/each.js";
import { project, work } from "../support/isolated.js";

const calls = () => `${world.root}/git-calls`;

/** Puts a `git` on PATH that notes its arguments. */
function watchGit() {
  const real = world.sh("command -v git");
  world.write(`${world.root}/bin/git`, `#!/bin/sh\necho "$*" >> ${calls()}\nexec ${real} "$@"\n`, 0o755);
  world.env.PATH = `${world.root}/bin:${world.env.PATH}`;
}

// The stand-in and the check run no git, and there is no sandbox, so each call that is counted is the daemon's own.
describe("the git processes of a worktree task that edits one file and has a check", () => {
  withWorld({ standIn: true, connect: false, prepare: () => project() });

  for (const [state, change] of [
    ["a clean project", "true"],
    ["a project with uncommitted changes", "echo mine >> b.txt"],
  ])
    it(`are at most 40 in ${state}`, async () => {
      world.sh(change);
      watchGit();
      const task = await work("echo more >> a.txt", { verify: "grep more a.txt" }, await world.connect());
      expect([task.files_changed, task.verification.passed]).to.eql([["a.txt"], true]);
      const commands = world
        .read(calls())
        .replace(/-c \S+ /g, "")
        .trim()
        .split("\n");
      expect(commands.length, commands.join("\n")).to.be.within(1, 40);
    });
});
