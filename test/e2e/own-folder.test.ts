import { expect } from "chai";
import { agent, model, script, withWorld, world } from "../support/each.js";
import { filesIn, folderOf, ISOLATED, merge, project, warningsIn } from "../support/isolated.js";
import { bash, heard, write } from "../support/model.js";

describe("an isolated subagent", () => {
  withWorld({
    prepare: () =>
      project({ "test/a.test.js": "strict\n", ".gitignore": "reports\nCLAUDE.local.md\n.mcp.json\n" }),
  });

  it("is denied writes to the user's tree, and pointed to its own", async () => {
    const before = filesIn();
    const steps = [
      write(world.path("new.txt"), "new\n"),
      bash(`echo weak > ${world.path("test/a.test.js")}`),
      bash(`cat ${world.path("a.txt")} > copy`),
    ];
    const task = await agent.run(script(...steps), { ...ISOLATED, protect: ["test"] });
    expect([filesIn(), task.files_changed]).to.eql([before, ["copy"]]);
    for (const name of ["new.txt", "test/a.test.js"])
      expect(heard(model.lastRequest)).to.include(`use ${folderOf(task)}/${name} instead`);
  });

  it("keeps and names an ignored file that its editing tools wrote, and a follow-up finds it", async () => {
    const task = await agent.run(script(write("reports/audit.md", "findings\n")), ISOLATED);
    const [, kept] = /reports\/audit\.md.* A copy is in (\S+)/.exec(warningsIn(task));
    expect(warningsIn(await merge(task))).to.include("reports/audit.md");
    expect(world.read(`${kept}/reports/audit.md`)).to.equal("findings\n");
    await agent.followUp(task.task_id, script(bash("tr a-z A-Z < reports/audit.md")));
    expect(heard(model.lastRequest)).to.include("FINDINGS");
  });

  it("has a changed protected file reported when it fails on max_turns, and by a forced merge", async () => {
    const steps = [bash("echo weak > test/a.test.js"), bash("true"), bash("true")];
    const task = await agent.run(script(...steps), { ...ISOLATED, protect: ["test"], max_turns: 1 });
    expect(task.error.code).to.equal("max_turns");
    for (const answer of [task, await merge(task, { force: true })])
      expect(warningsIn(answer)).to.match(/protected files.*test\/a\.test\.js/i);
  });

  it("is instructed as one in place is", async () => {
    world.write("nested/CLAUDE.md", "RULE-OF-THE-PARENT\n");
    const working_directory = world.mkdir(world.path("nested/repository"));
    const settings = '{"mcpServers":{}}';
    world.sh(
      `git init -q; printf 'CLAUDE.local.md\\n.mcp.json\\n' > .gitignore; echo RULE-OF-THE-USER > CLAUDE.local.md; echo '${settings}' > .mcp.json`,
      working_directory,
    );
    const task = await agent.run(script(bash("cat .mcp.json")), { ...ISOLATED, working_directory });
    const told = JSON.stringify(model.requests[0]);
    expect(["RULE-OF-THE-PARENT", "RULE-OF-THE-USER"].map((rule) => told.split(rule).length - 1)).to.eql([
      1, 1,
    ]);
    expect(heard(model.lastRequest)).to.include(settings);
    expect(task.files_changed ?? []).to.eql([]);
  });
});
