import { expect } from "chai";
import { acts, agent, withWorld, world } from "../support/each.js";
import {
  discard,
  ISOLATED,
  land,
  NIGHT,
  planned,
  project,
  reportRows,
  whenAskedToFix,
} from "../support/isolated.js";
import { product } from "../support/programs.js";
import { CHECK, FILES } from "../support/proving.js";
import { until } from "../support/until.js";

const KEY = "sk-test-4eC39HqLyjWDarjtT1zdp7dc";

/** A task whose prompt reads as a person's. */
function task(name, prompt, shell, result = "Done.", options = {}) {
  world.write(`${world.env.TMPDIR}/acts-${name}`, acts({ shell }, { result }));
  return { name, prompt: `${prompt}\n\nThat is all. #${name}`, ...options };
}
const committing = (shell, subject) => `${shell}; git add -A; git commit -qm "${subject}"`;
const adding = (name, result = undefined) =>
  task(name, `Add ${name}.`, committing(`echo ${name} > ${name}`, `Add ${name}`), result);

async function landed(one, target = NIGHT) {
  const { task_id } = await agent.run(one.prompt, { ...ISOLATED, name: one.name });
  return land({ ...target, verify: "true", task_ids: [task_id] });
}

const markdown = async (...flags) => (await world.cli(["report", "--markdown", ...flags])).stdout;
const onNight = (command) => world.sh(`git switch -q night; ${command}; git switch -q main`);

describe("caveats", () => {
  withWorld({ standIn: true, ownDaemon: true, prepare: project });

  it("reach the result, the row, the terminal and the notice, beside the commit's subject", async () => {
    const notice = `${world.root}/notice`;
    world.configure({ notify: `cat > ${notice}.part; mv ${notice}.part ${notice}` });
    await planned([adding("x", "Done.\n\n- **CAVEAT:** Zero-padded input is refused.")], {
      ...NIGHT,
      verify: "true",
    });
    const caveats = ["Zero-padded input is refused."];
    expect((await agent.wait("x")).caveats).to.eql(caveats);
    expect((await reportRows()).x).to.deep.include({ why: 'It is on the branch night as "Add x".', caveats });
    expect((await world.cli(["report"])).stdout).to.include(`"Add x".\n    caveat: ${caveats[0]}\n`);
    const { text, tasks } = JSON.parse(await until(() => world.read(notice)));
    expect([text, tasks.flatMap((row) => row.caveats ?? [])]).to.eql([
      "project: 2 landed; 1 caveat",
      caveats,
    ]);
  });

  it("outlast a retry and a landing's fix", async () => {
    whenAskedToFix("if [ -e retried ]; then echo both > same; else touch retried; fi");
    const base = world.sh("git rev-parse HEAD");
    const second = task("y", "Add y.", "echo y > same", "CAVEAT: Half is done.", {
      verify: "test -e retried",
      base,
    });
    await planned([task("x", "Add x.", "echo x > same"), second], NIGHT);
    expect(world.sh("git show night:same")).to.equal("both");
    expect((await reportRows()).y).to.deep.include({ state: "landed", caveats: ["Half is done."] });
    expect(await markdown()).to.include("**Caveat:** Half is done.");
  });

  it("keep a review that changed nothing from being done", async () => {
    await agent.run(acts({ result: "I read it all.\nCAVEAT: Tokens never expire." }), { name: "review" });
    await agent.run(acts({ result: "All is well.\nCAVEAT: none" }), { name: "clean" });
    const { review, clean } = await reportRows();
    expect([review.state, review.caveats]).to.eql(["look", ["Tokens never expire."]]);
    expect(review.why).to.match(/^I read it all\./);
    expect([clean.state, clean.caveats]).to.eql(["done", undefined]);
  });
});

describe("the text of a pull request", () => {
  withWorld({ standIn: true, prepare: () => project({ ...FILES, ".gitignore": ".env\n" }) });

  it("says what each commit does, what passed, and what is not there", async () => {
    const tap = `printf 'TAP version 13\\nnot ok 1 - old\\n'; ${CHECK} && echo ok 2 - total || echo not ok 2 - total; echo 1..2; false`;
    world.write("check.sh", tap);
    world.sh("git add -A; git commit -qm check");
    const rewrite = committing("echo 2 > code.txt; echo 2 > test/expected", "Count two");
    await planned(
      [
        task("two", "Count two.", rewrite, "CAVEAT: It was 1.", { prove: true, may_change_tests: true }),
        task("pdf", "Add PDF export.", "true", "CANNOT FINISH: no PDF library is installed."),
        { ...adding("print"), after: ["pdf"] },
        task("review", "Review the login.", "true", "CAVEAT: Tokens never expire."),
      ],
      NIGHT,
      { verify: "sh check.sh" },
    );
    world.sh("git commit -q --allow-empty -m mine");
    expect(await markdown("--branch", "night")).to.equal(`## Changes

- Count two
  - **Caveat:** It was 1.
  - **Changed expectations:** \`total\`
  - Tests that fail without it: \`total\`

## Checks

- \`sh check.sh\` shows no new failure (1 test passed, 1 failed).
- **Still failing,** as without these changes: \`old\`
- The branch is 1 commit behind \`main\`.

## Asked for, but not here

- Add PDF export.
  - It could not be done: no PDF library is installed.
- Add print.
  - It builds on other work that is not here.
- Review the login.
  - It led to no change.
  - **Caveat:** Tokens never expire.
`);
    const { commits, missing, cost_usd } = JSON.parse(await markdown("--json"));
    expect(commits[0]).to.include({
      commit: world.sh("git rev-parse night"),
      task_id: (await reportRows()).two.task_id,
    });
    expect([missing[0].next, cost_usd]).to.eql([[{ do: "continue" }], 0.03]);
    await discard({ task_id: "print" });
    expect(await markdown()).not.to.include("Add print");
    await discard({ task_id: "pdf" });
    expect(JSON.parse(await markdown("--json")).cost_usd).to.equal(0.03);
  });

  it("names a task that changed nothing, which the report does not call done", async () => {
    await planned([adding("x"), task("idle", "Add y.", "true", "All tests pass.")], NIGHT, {
      verify: "true",
    });
    const { idle } = await reportRows();
    expect(idle).to.include({ state: "look", why: "no change: All tests pass." });
    expect(idle.next).to.include("send_instruction");
    expect(await markdown()).to.include("- Add y.\n  - It led to no change.");
  });

  it("follows git through a drop, a rewording, the user's own commit and a squash", async () => {
    await planned(
      [..."xyz"].map((name) => adding(name, `CAVEAT: Mind ${name}.`)),
      { ...NIGHT, verify: "true" },
    );
    onNight(
      `git rebase -q --onto HEAD~2 HEAD~1; git commit -q --amend -m Reworded; ${committing("touch own", "My own")}`,
    );
    const text = await markdown();
    expect(text).to.include(
      "- Add x\n  - **Caveat:** Mind x.\n- Reworded\n  - **Caveat:** Mind z.\n- My own\n\n",
    );
    expect(text).to.include("has changed since it was checked").and.not.include("passes");
    expect(text).to.include("- Add y.\n  - It was taken off this branch.");
    onNight("git reset -q --soft main; git commit -qm All");
    expect(await markdown()).to.include("- All\n- Add x (part of another commit)\n  - **Caveat:** Mind x.");
  });

  it("has no path, id or private text of the user's, and no word that acts", async () => {
    world.write(".env", `API_KEY=${KEY}\n`);
    world.write("notes.md", "We buy Initech in the third quarter.\n");
    const { task_id } = await agent.run(acts({ result: "done" }));
    const said = [
      `See ${world.project}/src/a.js, ${world.userHome}/work/b.js and ${world.root}/c.js for /api/users, as in ${task_id}.`,
      `It works with ${KEY}.`,
      "Fixes #12, ask @alice <img src=x>",
    ];
    await planned(
      [
        adding("x", said.map((line) => `CAVEAT: ${line}`).join("\n")),
        task("copy", "Write the plans.", `cp ${world.project}/notes.md plans.md`),
        task("key", "Call the API.", "true", `CANNOT FINISH: ${KEY} is refused.`),
      ],
      { ...NIGHT, verify: `NPM_TOKEN=hunter2hunter2 test -d ${world.root}/tmp` },
    );
    const text = await markdown();
    expect(text).to.include("See ./src/a.js, …/b.js and …/c.js for /api/users, as in a task.");
    expect(text).to.include("Fixes `#12`, ask `@alice` `<img` `src=x>`");
    expect(text).to.include("- Write the plans.\n  - It holds text that must not be committed.");
    expect(text.match(/left out, since it quotes/g)).to.have.length(2);
    for (const secret of [KEY, "hunter2", world.root, "notes.md", ".env", task_id])
      expect(text).not.to.include(secret);
  });

  it("is of the only open branch, or says which there are", async () => {
    const refusal = async (...flags) => (await world.cli(["report", ...flags])).stderr;
    expect(await refusal("--markdown")).to.include("No branch of this project");
    await landed(adding("x"));
    await landed(adding("y"), { branch: "day" });
    expect(await refusal("--markdown")).to.include("several branches: night, day");
    expect(await refusal("--markdown", "-b", "noon")).to.include(
      "No work has landed on noon, only on night, day.",
    );
    expect(await refusal("--branch", "day")).to.include("goes with --markdown");
    world.sh("git merge -q night");
    expect(await markdown())
      .to.include("- Add y")
      .and.not.include("Add x");
    expect(await refusal("--markdown", "-b", "night")).to.include("night has nothing that main lacks");
  });
});

describe("a branch's next step", () => {
  withWorld({ standIn: true, prepare: project });

  const bin = () => `${world.root}/bin`;
  const path = () => `${bin()}:${world.env.PATH}`;
  const calls = () =>
    (world.read(`${world.root}/calls`) ?? "")
      .split("\n")
      .filter(Boolean)
      .map((call) => JSON.parse(call));

  /** A remote whose address is a host's, and whose pushes go to a folder. */
  function remote(name, url) {
    world.sh(`git init -q --bare ../remote; git remote add ${name} ${url}
      git remote set-url --push ${name} ${world.root}/remote; git push -qu ${name} main`);
  }

  /** Like the real ones, it refuses to open a second request. */
  function install(program) {
    const script = `#!${product().node}
      const fs = require("fs"), args = process.argv.slice(2), log = "${world.root}/calls";
      const body = args.includes("--body-file") ? fs.readFileSync(0, "utf8") : undefined;
      if (args[1] === "create" && fs.existsSync(log)) process.exit(1);
      fs.appendFileSync(log, JSON.stringify({ args, body }) + "\\n");`;
    world.write(`${bin()}/${program}`, script, 0o755);
    world.write(
      `${bin()}/claude-orchestrator`,
      `#!/bin/sh\nexec ${product().node} ${world.entry} "$@"\n`,
      0o755,
    );
  }

  const next = async () =>
    /next: (git .*|\{ git .*)/.exec((await world.cli(["report"], { env: { PATH: path() } })).stdout)?.[1];

  async function typeNext() {
    const { code, stderr } = await world.launch("/bin/sh", ["-c", await next()], { env: { PATH: path() } })
      .done;
    expect(code, stderr).to.equal(0);
  }

  const expectPushed = (branch = "night") =>
    expect(world.sh(`git -C ../remote rev-parse "${branch}"`)).to.equal(
      world.sh(`git rev-parse "${branch}"`),
    );

  it("is the merge where there is no remote, from any branch", async () => {
    expect((await landed(adding("x"))).note).to.match(/Next: git merge night$/);
    world.sh("git switch -qc other");
    await typeNext();
    expect(world.sh("git show main:x")).to.equal("x");
  });

  it("only pushes where the installed program does not fit the remote", async () => {
    remote("work", "git@gitlab.example.invalid:shop/shop.git");
    install("gh");
    await landed(adding("x"));
    expect(await next()).to.equal("git push -u work night");
    await typeNext();
    expectPushed();
    expect(await next()).to.equal(undefined);
  });

  it("opens the request with gh, and the next day renews its text", async () => {
    remote("origin", "https://me:token@github.example.invalid/shop/shop.git");
    install("gh");
    const target = { branch: "it's;night" };
    await landed(task("x", "Add x.", committing("touch x", "Don't run \\$(touch ran) for @bob")), target);
    await typeNext();
    const title = "Don't run $(touch ran) for bob";
    expect(calls()).to.eql([
      {
        args: [
          "pr",
          "create",
          "--head",
          target.branch,
          "--base",
          "main",
          "--title",
          title,
          "--body-file",
          "-",
        ],
        body: await markdown(),
      },
    ]);
    await landed(adding("y"), target);
    await typeNext();
    expectPushed(target.branch);
    expect(calls()[1]).to.eql({
      args: ["pr", "edit", target.branch, "--body-file", "-"],
      body: await markdown(),
    });
    expect(calls()[1].body).to.include("Add y");
  });

  it("opens it with glab, in the repository that it pushes to", async () => {
    remote("origin", "ssh://git@gitlab.example.invalid:2222/group/shop.git");
    world.sh("git remote add mirror ../mirror");
    install("glab");
    await planned([adding("x"), adding("y")], { ...NIGHT, verify: "true" });
    await typeNext();
    expect(calls()[0].args).to.eql([
      ...["mr", "create", "--repo", "https://gitlab.example.invalid/group/shop", "--source-branch", "night"],
      ...[
        "--target-branch",
        "main",
        "--title",
        "Add x (and 1 more)",
        "--description",
        (await markdown()).trimEnd(),
        "--yes",
      ],
    ]);
    await landed(adding("z"));
    await typeNext();
    expect(calls()[1].args.slice(0, 3)).to.eql(["mr", "update", "night"]);
  });

  for (const [fate, command] of [
    ["still has", "true"],
    ["has deleted", "git -C ../remote branch -qD night"],
  ])
    it(`pushes a new night after a squash, when the remote ${fate} the old one`, async () => {
      remote("origin", "../remote");
      await landed(adding("x"));
      await typeNext();
      world.sh(`git merge -q --squash night; git commit -qm squashed; ${command}`);
      await landed(adding("y"));
      await typeNext();
      expectPushed();
      expect(await markdown())
        .to.include("Add y")
        .and.not.include("Add x");
    });

  /** The request for x is merged, and y lands before the user hears of that. */
  async function mergedMeanwhile() {
    remote("origin", "../remote");
    await landed(adding("x"));
    await typeNext();
    await landed(adding("y"));
    world.sh("git merge -q --squash origin/night; git commit -qm squashed");
  }

  it("leaves out the commits that were merged while later work was added", async () => {
    await mergedMeanwhile();
    expect(await markdown())
      .to.include("Add y")
      .and.not.include("Add x");
    const { landing } = await reportRows();
    expect([landing.state, await next()]).to.eql(["look", undefined]);
    expect(landing.why).to.include("whose work main has already");
    await land({ task_ids: [landing.task_id] });
    expect(world.sh("git log --format=%s main..night")).to.equal("Add y");
    await typeNext();
    expectPushed();
  });

  it("gives the rebase that leaves those out, if the user has committed on top", async () => {
    await mergedMeanwhile();
    onNight("touch mine; git add mine; git commit -qm mine");
    const tip = world.sh("git rev-parse night");
    await land(NIGHT);
    expect(world.sh("git rev-parse night")).to.equal(tip);
    world.sh(/git rebase --onto .* night/.exec((await reportRows()).landing.why)[0]);
    expect(world.sh("git log --format=%s main..night")).to.equal("mine\nAdd y");
  });

  it("says that a push publishes the user's own commits, and follows the branch off those", async () => {
    remote("origin", "../remote");
    world.sh("git switch -qc feature; touch wip; git add wip; git commit -qm wip");
    await landed(adding("x"));
    expect((await reportRows()).landing.why).to.include("A push also publishes 1 commit of feature.");
    world.sh("git rebase -q --onto main feature night; git switch -q main");
    await land(NIGHT);
    const { landing } = await reportRows();
    expect([landing.base, landing.why]).to.eql(["main", "Landed 1 task on night, which passed together."]);
  });

  it("overwrites what the user pushed and then amended", async () => {
    remote("origin", "../remote");
    await landed(adding("x"));
    await typeNext();
    onNight("echo mine > x; git commit -qa --amend --no-edit");
    await land(NIGHT);
    await typeNext();
    expectPushed();
    expect(await markdown()).not.to.include("not here");
  });

  it("is no push that would be refused, or would lose a colleague's commit", async () => {
    remote("origin", "../remote");
    await landed(adding("x"));
    world.sh(
      `git switch -qc theirs night; ${committing("touch theirs", "Theirs")}; git push -q origin theirs:night; git switch -q main`,
    );
    await landed(adding("y"));
    expect(await next()).to.equal(undefined);
    expect((await reportRows()).landing.why).to.include("origin/night has work that it lacks");
  });

  it("is never a merge into the user's files for work that is meant for a branch", async () => {
    const rewrite = "echo 2 > b.txt; echo 2 > a.test.txt";
    world.sh("cp b.txt a.test.txt; git add -A; git commit -qm test");
    await planned(
      [task("x", "Change b.", rewrite, "Done.", { prove: true, verify: "cmp b.txt a.test.txt" })],
      NIGHT,
    );
    const { task_id, warnings } = await agent.followUp(
      "x",
      acts({ shell: "touch more" }, { result: "done" }),
      { prove: false },
    );
    expect(warnings.join()).to.include(
      `land_tasks with task_ids ["${task_id}"], branch "night", accept ["suspect"]`,
    );
    const { stdout } = await world.cli(["wait", "x"]);
    expect(stdout).to.include(`unmerged    claude-orchestrator land ${task_id} --branch night`);
    const { stderr } = await world.cli(["stop", "x", "--cleanup"]);
    expect(stderr).to.include(`--branch night, or claude-orchestrator discard ${task_id}`);
    expect(stdout + stderr).not.to.include("orchestrator merge");
  });
});
