import { expect } from "chai";
import { agent, withWorld, world } from "../support/each.js";
import {
  filesIn,
  gitStateOf,
  item,
  land,
  NIGHT,
  LINES,
  outcomeOf,
  pause,
  planned,
  project,
  reportRows,
  undo,
  warningsIn,
  whenAskedToFix,
  work,
} from "../support/isolated.js";
import { until } from "../support/until.js";

const NOT_BOTH = "! { test -e x && test -e y; }";

describe("a plan", () => {
  withWorld({ standIn: true, prepare: project });

  it("lands on a branch as the user's commits, with nothing of theirs touched or taken", async () => {
    world.sh("sed -i s/1/private-edit/ a.txt; echo private-staged > s; git add s; echo private-note > note");
    const before = [filesIn(), gitStateOf()];
    const landing = await planned(
      [
        item("second", "touch two; git add two; git commit -qm 'Add two'", { after: ["first"] }),
        item("first", "sed -i s/7/seven/ a.txt"),
      ],
      { ...NIGHT, verify: "test ! -e note" },
    );
    expect(landing).to.include({ status: "completed", branch: "night" });
    expect(landing.note).to.include("git merge night");
    expect(
      world.sh("git log --reverse --format='%H %an <%ae> %s|%b' main..night").split("\n").filter(Boolean),
    ).to.eql([
      `${landing.landed[0].commit} user <user@localhost> first|`,
      `${landing.landed[1].commit} user <user@localhost> Add two|`,
    ]);
    const reachable = world.sh("git rev-list --objects night | cut -d' ' -f1 | git cat-file --batch");
    expect(reachable).to.include("seven").and.not.include("private");
    const state = gitStateOf().replace(/\n.*refs\/heads\/night/, "");
    expect([filesIn(), state]).to.eql(before);
  });

  it("holds one of two tasks that break each other, and the report says why", async () => {
    const tasks = [item("x", "touch x"), item("y", "touch y"), item("z", "touch z", { after: ["y"] })];
    const landing = await planned(tasks, { ...NIGHT, verify: NOT_BOTH, on_failure: "hold" });
    expect(outcomeOf(landing)).to.eql([["x"], { y: "breaks_check", z: "depends_on_held" }]);
    expect([landing.error.code, world.sh("git diff --name-only main night")]).to.eql(["not_landed", "x"]);
    const rows = await reportRows();
    expect(rows.x).to.include({ state: "landed", branch: "night", files: 1 });
    expect(rows.y).to.include({
      state: "look",
      next: `land_tasks with task_ids ["${rows.y.task_id}"], branch "night", on_failure "fix"`,
    });
    expect((await world.cli(["report"])).stdout).to.include(
      `land ${rows.y.task_id} --branch night --on-failure fix`,
    );
    expect([rows.y.why.includes("breaks_check"), rows.z.after]).to.eql([true, ["y"]]);
    expect(rows.landing).to.include({ state: "partial", next: "git merge night" });
  });

  it("lands in the user's files as one merge, which one undo takes back", async () => {
    const before = [filesIn(), gitStateOf()];
    const landing = await planned([item("x", "touch x"), item("a", "echo more >> a.txt")]);
    expect(world.sh("git status --short")).to.equal(" M a.txt\n?? x");
    expect(warningsIn(landing)).to.include("Nothing was checked");
    await undo(landing);
    expect([filesIn(), gitStateOf()]).to.eql(before);
    expect(Object.values(await reportRows()).filter(({ state }) => state === "ready")).to.have.length(2);
  });

  it("keeps edits made during the check, and says that they were not part of it", async () => {
    await work("sed -i s/7/seven/ a.txt");
    const check = pause();
    const landing = land({ verify: check.command });
    await until(check.isReached);
    world.sh("sed -i s/1/one/ a.txt");
    check.open();
    expect(warningsIn(await landing)).to.match(/a\.txt during the check.*not part of it/);
    expect(world.read("a.txt")).to.equal(LINES.replace("1", "one").replace("7", "seven"));
  });

  it("has a break fixed on top of what landed", async () => {
    whenAskedToFix("test -e x; mv y mended");
    const tasks = [item("x", "touch x"), item("y", "touch y")];
    const landing = await planned(tasks, { ...NIGHT, on_failure: "fix", verify: NOT_BOTH });
    expect([landing.status, ...outcomeOf(landing)]).to.eql(["completed", ["x", "y"], {}]);
    expect(world.sh("git log --format=%s --name-only main..night")).to.equal("y\n\nmended\nx\n\nx");
  });

  it("writes nothing if its landing is stopped", async () => {
    await work("touch x", { name: "x" });
    const check = pause();
    const { task_id } = await agent.call("land_tasks", { ...NIGHT, verify: check.command });
    await until(check.isReached);
    await agent.call("stop_task", { task_id });
    expect(await agent.wait(task_id)).to.deep.include({ status: "stopped", landed: [] });
    expect([world.sh("git branch --list night"), world.worktrees().includes(task_id)]).to.eql(["", false]);
    expect((await reportRows()).x.state).to.equal("ready");
  });

  it("is run from a file, with a line for each task, the report, and the outcome as exit code", async () => {
    const tasks = [item("good", "touch x"), item("bad", "touch y", { verify: "false", verify_retries: 0 })];
    const file = world.write(
      `${world.root}/plan.jsonc`,
      `// tonight\n${JSON.stringify({ tasks, land: NIGHT })}`,
    );
    const { code, stdout, stderr } = await world.cli(["run", "--plan", file]);
    expect(stderr)
      .to.match(/completed +good/)
      .and.match(/failed +bad +verify_failed/);
    expect(stdout)
      .to.match(/failed +bad[^]*partial +Land[^]*git merge night[^]*landed +good/)
      .and.not.include("undefined");
    expect(stdout + stderr).not.to.include(`${(await reportRows()).landing.task_id}  failed`);
    expect(code).to.equal(1);
  });
});
