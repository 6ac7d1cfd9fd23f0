import { expect } from "chai";
import { acts, agent, model, script, withWorld, world } from "../support/each.js";
import {
  ISOLATED,
  item,
  land,
  NIGHT,
  outcomeOf,
  planned,
  project,
  running,
  titled,
  warningsIn,
  whenAskedToFix,
  work,
  workOn,
} from "../support/isolated.js";
import { say } from "../support/model.js";

const messages = () =>
  world
    .sh("git log -z --reverse --format=%B main..night")
    .split("\0")
    .filter(Boolean)
    .map((message) => message.trim());
const commits = (file, message) => `echo ${file} > ${file}; git add -A; git commit -qm '${message}'`;

describe("a landed commit's message", () => {
  withWorld({ standIn: true, prepare: project });

  it("joins the subagent's commits, over a follow-up too", async () => {
    const task = await work(
      `${commits("t", "test: cover PDF\n\nRefs: #1")}; ${commits("p", "feat: add PDF")}`,
    );
    await workOn(task, commits("d", "docs: mention PDF"));
    await land(NIGHT);
    expect(messages()).to.eql(["feat: add PDF\n\n* test: cover PDF\n\n* docs: mention PDF\n\nRefs: #1"]);
  });

  it("is the first line of the instruction since the last landing, without any chat", async () => {
    const asked = (title, file) => titled(title, acts({ shell: `touch ${file}` }, { result: "Perfect!" }));
    const task = await agent.run(asked("## Add CSV export", "x"), { ...ISOLATED, name: "csv" });
    await agent.followUp(task.task_id, asked("Go on", "y"));
    await land(NIGHT);
    await agent.followUp(task.task_id, asked("Quote the commas", "z"));
    await land(NIGHT);
    expect(messages()).to.eql(["Add CSV export", "Quote the commas"]);
  });

  it("begins with the task's title if its commits have only placeholders", async () => {
    await work(commits("x", "wip"), { name: "Add x" });
    await land(NIGHT);
    expect(messages()).to.eql(["Add x"]);
  });

  it("has no words of commits that are not the subagent's, or that landed before", async () => {
    world.sh("git switch -qc side; touch side; git add side; git commit -qm 'Side work'; git switch -q main");
    const first = await work(`git merge -q --no-ff side -m Merge; ${commits("x", "Add x")}`);
    await work("touch y; git add y; git commit -q --amend --no-edit", {
      name: "Add y",
      after: [first.task_id],
    });
    await land(NIGHT);
    await workOn(first, commits("z", "Add z"));
    await land(NIGHT);
    expect(messages()).to.eql(["Add x", "Add y", "Add z"]);
  });

  for (const [kind, command, message] of [
    ["commits", commits("y", "Add y"), "Add y"],
    ["title", "touch y", "y"],
  ])
    it(`stays that of the work's ${kind} after a fix`, async () => {
      whenAskedToFix(`rm y; ${commits("mended", "Make the work pass together with the other")}`);
      const verify = "! { test -e x && test -e y; }";
      await planned([item("x", "touch x"), item("y", command)], { ...NIGHT, verify });
      expect([messages(), world.sh("git diff --name-only main night")]).to.eql([["x", message], "mended\nx"]);
    });

  it("is that of dropped work that lands again", async () => {
    await work(commits("z", "Add what stays dropped"));
    const { task_id } = await work(`${commits("x", "Add x and more")}; ${commits("y", "Add y")}`);
    await land(NIGHT);
    world.sh("git branch -D night");
    await land({ ...NIGHT, task_ids: [task_id] });
    expect(messages()).to.eql(["Add x and more\n\n* Add y"]);
  });

  it("is the task's name if the prompt's first line has a secret", async () => {
    const key = "sk9Qx7LmT2vB8nR4zW6y";
    world.write(".env", `API_KEY=${key}\n`);
    await agent.run(titled(`Stop logging ${key}`, running("touch x")), { ...ISOLATED, name: "logs" });
    const landing = await land(NIGHT);
    expect([outcomeOf(landing), messages()]).to.eql([[["logs"], {}], ["logs"]]);
    expect(warningsIn(landing)).to.include("quotes your .env").and.not.include(key);
  });
});

describe("a subagent's rules", () => {
  withWorld({ prepare: project });

  it("ask for caveats, and for a commit only if the work is meant for a branch", async () => {
    const rules = () => JSON.stringify(model.lastRequest.system);
    await agent.run(script(say("done")), ISOLATED);
    expect(rules()).to.include("begin a line with CAVEAT:").and.not.include("the project's history");
    await planned([{ prompt: script(say("done")) }], NIGHT);
    expect(rules()).to.include("begin a line with CAVEAT:").and.include("style of the project's history");
  });
});

describe("a landed commit's files", () => {
  withWorld({ standIn: true, prepare: () => project({ "old.bak": "", ".gitignore": "" }) });

  it("are named for as long as they look left behind", async () => {
    await work("mkdir fixtures; touch x x.bak debug.log fixtures/server.log; echo 1 > old.bak");
    const named = "It adds debug.log, x.bak, which may have been left by mistake.";
    expect((await land(NIGHT)).note).to.include(named);
    await work("touch y");
    expect((await land(NIGHT)).note).to.include(named);
    await work("rm debug.log x.bak", { base: "night" });
    expect((await land(NIGHT)).note).not.to.include("mistake");
  });
});
