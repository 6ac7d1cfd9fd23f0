import { expect } from "chai";
import { agent, script, withWorld, world } from "../support/each.js";
import {
  filesIn,
  item,
  land,
  merge,
  NIGHT,
  outcomeOf,
  planned,
  project,
  reportRows,
  warningsIn,
  whenAskedToFix,
  work,
  workOn,
} from "../support/isolated.js";
import { bash, say } from "../support/model.js";
import { isCurrentCli } from "../support/programs.js";

const hook = (path, text) => world.write(path, `#!/bin/sh\n${text}\n`, 0o755);
const NO_TODO = "if git diff --cached | grep '^+TODO'; then echo 'No TODO, please'; exit 1; fi";
const CONVENTIONAL = `grep -qE '^(feat|fix): ' "$1" || { echo 'It needs a type'; exit 1; }`;
const UPPER_CASE = 'for f in $(git diff --cached --name-only); do sed -i "s/.*/\\U&/" "$f"; done';
const skipping = (message) => `git add -A; git commit -q --no-verify --allow-empty -m '${message}'`;
const log = (format = "%B") => world.sh(`git log --reverse --format='${format}' main..night`);
const countTasks = async () =>
  (await agent.call("list_tasks", {})).tasks.filter(({ kind }) => kind !== "landing").length;

describe("the user's commit hooks", () => {
  withWorld({ standIn: true, prepare: project });

  const husky = () => {
    world.write(".husky/_/.gitignore", "*\n");
    hook(".husky/_/pre-commit", 'sh -e "$(dirname "$(dirname "$0")")/pre-commit"');
    world.write(".husky/pre-commit", NO_TODO);
    world.sh("git add -A; git commit -qm husky; git config core.hooksPath .husky/_");
  };
  const tracked = (path) => () => {
    hook("tools/hooks/pre-commit", NO_TODO);
    world.sh(`git add -A; git commit -qm hooks; git config core.hooksPath ${path}`);
  };
  const global = () => {
    hook(`${world.userHome}/hooks/pre-commit`, NO_TODO);
    world.sh("git config --global core.hooksPath '~/hooks'");
  };
  for (const [place, install, disarm] of [
    [".git/hooks", () => hook(".git/hooks/pre-commit", NO_TODO), "rm .git/hooks/pre-commit"],
    ["husky's folder", husky, "echo true > .husky/pre-commit"],
    ["a tracked folder", tracked("tools/hooks"), "rm -r tools; mkdir other; ln -s other tools"],
    ["a folder named by its whole path", tracked('"$PWD/tools/hooks"'), "rm -r tools"],
    ["a global folder", global, "git config core.hooksPath /dev/null"],
  ])
    it(`judge from ${place}, whatever the subagent did to them`, async () => {
      install();
      await work(`${disarm}; echo TODO > x; ${skipping("Add x")}`, { name: "bad" });
      await work(`${disarm}; echo fine > y`, { name: "good" });
      const before = filesIn();
      const landing = await land(NIGHT);
      expect(outcomeOf(landing), landing.error?.message).to.eql([["good"], { bad: "breaks_check" }]);
      expect(landing.held[0].detail).to.match(/The pre-commit hook refuses it[^]*No TODO, please/);
      expect([filesIn(), world.sh("git diff --name-only main night -- x y")]).to.eql([before, "y"]);
    });

  it("see the commit as git commit shows it, and no other hook runs", async () => {
    const seen = `${world.root}/seen`;
    hook(
      ".git/hooks/pre-commit",
      `{ git branch --show-current; git log -1 --format=%s; git status -s; } >> ${seen}`,
    );
    hook(".git/hooks/commit-msg", `printf '\\nChange-Id: I1\\n' >> "$1"`);
    hook(".git/hooks/post-commit", `echo post >> ${seen}`);
    await work("echo more >> a.txt; rm b.txt; touch x", { name: "Change it" });
    await land({ branch: "team/night" });
    expect(world.read(seen)).to.equal("team/night\nstart\nM  a.txt\nD  b.txt\nA  x\n");
    expect(world.sh("git log -1 --format=%B team/night")).to.equal("Change it\n\nChange-Id: I1");
  });

  it("send a refusal back, and the message stays the work's", async () => {
    hook(".git/hooks/pre-commit", NO_TODO);
    whenAskedToFix("echo done > x; git commit -qam 'Take out the note that the hook refused'");
    const landing = await planned([item("x", `echo TODO > x; ${skipping("Add x")}`)], NIGHT);
    expect([landing.status, log(), world.sh("git show night:x")]).to.eql(["completed", "Add x", "done"]);
  });

  for (const [how, command] of [
    ["a new commit", "git commit -q --allow-empty -m 'feat: add x'"],
    ["an amended one", "git commit -q --amend --allow-empty -m 'feat: add x'"],
  ])
    it(`take the message of ${how} once they have refused the first`, async () => {
      hook(".git/hooks/commit-msg", CONVENTIONAL);
      whenAskedToFix(command);
      const landing = await planned(
        [item("x", `touch x; ${skipping("Added the file that was asked for")}`)],
        NIGHT,
      );
      expect([landing.status, log()]).to.eql(["completed", "feat: add x"]);
    });

  it("take a message that the user asks for, and keep no work from a merge", async () => {
    hook(".git/hooks/commit-msg", CONVENTIONAL);
    const [x, y] = [await work("touch x", { name: "x" }), await work("touch y", { name: "y" })];
    expect((await land(NIGHT)).held[0].detail).to.match(/refuses the message "x"[^]*It needs a type/);
    await merge(y);
    await workOn(x, "git commit -q --allow-empty -m 'feat: add x'");
    expect([outcomeOf(await land(NIGHT)), log(), world.read("y")]).to.eql([[["x"], {}], "feat: add x", ""]);
  });

  for (const [kind, text] of [
    ["stages its changes", `${UPPER_CASE}; git add -u; touch cache; echo m > made; git add made`],
    ["fails when it changes a file", `${UPPER_CASE}; echo m > made; git add made; git diff --quiet`],
  ])
    it(`add to the work what a formatter changed that ${kind}, and that is checked`, async () => {
      hook(".git/hooks/pre-commit", text.replace("--name-only", "--name-only -- x y"));
      await work("echo fine > x", { name: "x" });
      await work("echo loud > y", { name: "y" });
      const landing = await land({ ...NIGHT, verify: "! grep -s LOUD y" });
      expect(outcomeOf(landing)).to.eql([["x"], { y: "breaks_check" }]);
      expect(world.sh("git diff --name-only main night; git show night:x")).to.equal("made\nx\nFINE");
      expect((await reportRows()).landing.checked).to.equal(true);
    });

  it("put none of the user's private text on the branch", async () => {
    world.write("secret.log", "API_KEY=sk9Qx7LmT2vB8nR4zW6y\n");
    const secret = world.path("secret.log");
    hook(".git/hooks/pre-commit", `if test -e x; then cat ${secret} >> x; fi`);
    hook(".git/hooks/commit-msg", `cat ${secret} >> "$1"`);
    await work("touch x", { name: "x" });
    await work("touch y", { name: "y" });
    const landing = await land(NIGHT);
    expect([outcomeOf(landing), log()]).to.eql([[["y"], { x: "private" }], "y"]);
    expect(warningsIn(landing)).to.include("quotes your secret.log");
  });

  for (const [name, text, cause] of [
    ["pre-commit", "no-such-linter", /cannot run in a worktree[^]*no-such-linter/],
    ["pre-commit", "echo 'a.txt is untidy'; exit 1", /fails without this work too[^]*a.txt is untidy/],
    ["commit-msg", "echo 'No config'; exit 1", /refuses the project's latest messages too[^]*No config/],
  ])
    it(`cost no fix if ${name} is "${text}"`, async () => {
      hook(`.git/hooks/${name}`, text);
      const landing = await planned([item("x", "touch x")], NIGHT);
      expect([outcomeOf(landing), await countTasks()]).to.eql([[[], { x: "breaks_check" }], 1]);
      expect(landing.held[0].detail).to.match(cause).and.include("not to blame");
      world.sh(`rm .git/hooks/${name}`);
      expect(outcomeOf(await land(NIGHT))).to.eql([["x"], {}]);
    });

  it("are ended if they hang, and cost no fix", async () => {
    hook(".git/hooks/pre-commit", "sleep 600");
    await work("touch x", { name: "x" });
    world.configure({ stall_seconds: 1 });
    const landing = await land({ ...NIGHT, on_failure: "fix" });
    expect([landing.held[0].detail.includes("hook timed out"), await countTasks()]).to.eql([true, 1]);
  });

  it("run after setup, and blame the work that breaks that", async () => {
    hook(".git/hooks/pre-commit", "test -e installed.log");
    const setup = "test ! -e x && touch installed.log";
    await work("touch x", { name: "x", setup });
    await work("touch y", { name: "y", setup });
    const landing = await land(NIGHT);
    expect(outcomeOf(landing)).to.eql([["y"], { x: "breaks_check" }]);
    expect(landing.held[0].detail).to.match(/need setup.*fails with it/);
  });
});

(isCurrentCli ? describe : describe.skip)("the user's commit hooks, for sandboxed work", () => {
  withWorld({ onDefaults: true, prepare: project });

  it("run in the sandbox, and what that denies costs no fix", async () => {
    const outside = `${world.mkdir(`${world.userHome}/cache`)}/ran`;
    hook(".git/hooks/pre-commit", `test ! -e x || touch ${outside}`);
    const landing = await planned([{ name: "x", prompt: script(bash("touch x"), say("done")) }], NIGHT);
    expect([world.read(outside), await countTasks()]).to.eql([undefined, 1]);
    expect(landing.held[0].detail).to.match(/not to blame[^]*sandbox\.writable/);
  });
});
