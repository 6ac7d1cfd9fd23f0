import { expect } from "chai";
import { script, withWorld, world } from "../support/each.js";
import { ISOLATED, project } from "../support/isolated.js";
import { bash } from "../support/model.js";

const calls = () => `${world.root}/git-calls`;

/** Puts a `git` on PATH that notes its arguments. */
function watchGit() {
  const real = world.sh("command -v git");
  world.write(`${world.root}/bin/git`, `#!/bin/sh\necho "$*" >> ${calls()}\nexec ${real} "$@"\n`, 0o755);
  world.env.PATH = `${world.root}/bin:${world.env.PATH}`;
}

// Counts the daemon's own, those for the sandbox's settings included. They are told from the CLI's by one of our `-c` flags.
describe("the git processes of a worktree task that edits one file and has a check", () => {
  withWorld({ onDefaults: true, connect: false, prepare: () => project() });

  for (const [state, change] of [
    ["a clean project", "true"],
    ["a project with uncommitted changes", "echo mine >> b.txt"],
  ])
    it(`are at most 40 in ${state}`, async () => {
      world.sh(change);
      watchGit();
      const client = await world.connect();
      const task = await client.run(script(bash("echo more >> a.txt")), {
        ...ISOLATED,
        verify: "grep more a.txt",
      });
      expect([task.files_changed, task.verification.passed]).to.eql([["a.txt"], true]);
      const commands = world
        .read(calls())
        .split("\n")
        .filter((line) => line.includes("-c core.splitIndex=false"))
        .map((line) => line.replace(/-c \S+ /g, ""));
      expect(commands.length, commands.join("\n")).to.be.within(1, 40);
    });
});
