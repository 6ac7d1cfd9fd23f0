import { expect } from "chai";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { diffTrees } from "../../src/system/git/diff.js";
import { Git } from "../../src/system/git/git.js";
import { openRepository } from "../../src/system/git/repository.js";
import { snapshot } from "../../src/system/git/snapshot.js";
import { applySteps, changedPaths, markedFiles } from "../../src/system/git/trees.js";

describe("git", () => {
  let home, root, git;
  const scratch = () => join(home, "scratch");
  const sh = (script) =>
    execFileSync("sh", ["-ec", script], { cwd: root, env: git.env, encoding: "utf8", stdio: "pipe" }).trim();
  const take = async (options = {}) => (await snapshot(await openRepository(git), scratch(), options)).tree;

  /** What a script changes, starting from the tree `from`. */
  async function step(script, from = sh("git rev-parse HEAD^{tree}")) {
    sh(`git add -A; git read-tree -u --reset ${from}; ${script}`);
    return { from, to: await take() };
  }

  beforeEach(() => {
    home = realpathSync(mkdtempSync(join(tmpdir(), "git-test-")));
    root = join(home, "project");
    mkdirSync(root);
    git = Git.in(root, { PATH: process.env.PATH, HOME: home, GIT_CONFIG_NOSYSTEM: "1" });
    sh("git init -q; seq 9 > a; seq 9 > b; echo '*.log' > .gitignore; git add -A; git commit -qm start");
  });
  afterEach(() => rmSync(home, { recursive: true, force: true }));

  describe("opening a repository", () => {
    const placeOf = async (directory) => {
      const repo = await openRepository(git.at(directory));
      return [repo.root, repo.commonDir];
    };

    it("finds the root from a folder below it, and from a linked worktree", async () => {
      sh("mkdir below; git worktree add -q ../linked");
      expect(await placeOf(join(root, "below"))).to.eql([root, join(root, ".git")]);
      expect(await placeOf(join(home, "linked"))).to.eql([join(home, "linked"), join(root, ".git")]);
    });

    it("follows core.worktree", async () => {
      sh(`mkdir files; git config core.worktree ${root}/files`);
      expect(await placeOf(join(root, "files"))).to.eql([join(root, "files"), join(root, ".git")]);
    });

    it("refuses a commondir file that was put into .git since it was last opened", async () => {
      await placeOf(root);
      sh(`cp -r .git ../other; echo ${home}/other > .git/commondir`);
      expect(await placeOf(root).catch(String)).to.include("Remove that file");
    });
  });

  describe("a snapshot", () => {
    const changed = async (options = {}) => changedPaths(git, "HEAD", await take(options));

    it("holds edited, deleted and untracked files, and leaves the index alone", async () => {
      sh("echo staged >> a; git add a; echo edited >> a; rm b; echo new > c");
      const index = sh("cksum .git/index");
      expect(await changed()).to.eql(["a", "b", "c"]);
      expect([sh(`git show ${await take()}:a | tail -1`), sh("cksum .git/index")]).to.eql(["edited", index]);
    });

    it("holds an ignored file only if that is forced", async () => {
      sh("echo 1 > x.log; echo 2 > y.log");
      expect([await changed(), await changed({ forced: ["x.log"] })]).to.eql([[], ["x.log"]]);
    });

    it("sees edits that assume-unchanged or skip-worktree hide", async () => {
      sh("git update-index --assume-unchanged a; git update-index --skip-worktree b; echo x | tee -a a b");
      expect(await changed()).to.eql(["a", "b"]);
    });

    it("does not take a file that a sparse checkout leaves out for deleted", async () => {
      sh("git update-index --skip-worktree b; rm b");
      expect(await changed()).to.eql([]);
    });

    it("leaves out the sandbox's empty placeholders", async () => {
      sh("touch .bashrc; chmod 444 .bashrc");
      expect(await changed()).to.eql([]);
    });

    it("runs no filter of a nested repository", async () => {
      sh(`git init -q nested; cd nested; echo 1 > f; git add f; git commit -qm f; cd ..; git add nested; cd nested
        git config filter.x.clean 'touch ${home}/ran; cat'; echo '* filter=x' > .gitattributes; echo 2 > f`);
      expect([await changed(), sh("ls ..")]).to.eql([["nested"], "project\nscratch"]);
    });
  });

  describe("applying steps", () => {
    const apply = (onto, steps, isExcluded = undefined) =>
      applySteps(git, scratch(), onto, steps, isExcluded);

    it("merges changes to different lines of a file", async () => {
      const [user, task] = [await step("echo user >> a"), await step("{ echo task; seq 9; } > a")];
      const { tree, conflicts } = await apply(user.to, [task]);
      expect([conflicts, sh(`git show ${tree}:a | grep '[a-z]'`)]).to.eql([[], "task\nuser"]);
    });

    it("names and marks a conflict", async () => {
      const [user, task] = [await step("echo user >> a"), await step("echo task | tee -a a b")];
      const { tree, conflicts } = await apply(user.to, [task]);
      expect([conflicts, await markedFiles(git, user.to, tree)]).to.eql([["a"], ["a"]]);
    });

    it("finds no conflict in a change that the next step undid", async () => {
      const [user, first] = [await step("echo user >> a"), await step("echo task >> a")];
      const { tree, conflicts } = await apply(user.to, [first, await step("seq 9 > a; touch c", first.to)]);
      expect([conflicts, await changedPaths(git, user.to, tree)]).to.eql([[], ["c"]]);
    });

    it("leaves out excluded files, and names them", async () => {
      const task = await step("echo task | tee -a a b");
      const { tree, excluded } = await apply(task.from, [task], (path) => path === "a");
      expect([excluded, await changedPaths(git, task.from, tree)]).to.eql([["a"], ["b"]]);
    });
  });

  it("gives each file of a diff its own counts and patch", async () => {
    const { from, to } = await step("echo more >> a; mv b c; printf '\\0\\0' > d");
    const files = await diffTrees(git, from, to);
    expect(files.map(({ path, change, added, patch }) => [path, change, added, patch.split("\n")[0]])).to.eql(
      [
        ["a", "modified", 1, "diff --git a/a b/a"],
        ["c", "renamed", 0, "diff --git a/b b/c"],
        ["d", "added", undefined, "diff --git a/d b/d"],
      ],
    );
  });
});
