import { expect } from "chai";
import { acts, agent, withWorld, world } from "../support/each.js";
import {
  ISOLATED,
  titled,
  item,
  land,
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

const KEY = "sk-test-4eC39HqLyjWDarjtT1zdp7dc";
const PASTE = `echo "connect({ auth: 'Bearer $(sed -n s/API_KEY=//p .env)' });" > client.js`;
const onBranch = () => world.sh("git rev-list --objects night | cut -d' ' -f1 | git cat-file --batch");

function projectWithKey() {
  project({ ".gitignore": ".env\n*.p12\n", ".worktreeinclude": ".env\n*.p12\n" });
  world.write(".env", `PORT=3000\nAPI_KEY=${KEY}\n`);
}

describe("a landing on a branch, of work that saw private files", () => {
  withWorld({ standIn: true, prepare: projectWithKey });

  it("holds what carries their text, names the files, and repeats the text nowhere", async () => {
    world.sh("head -c 999 /dev/urandom > store.p12; echo 'We buy Initech in the third quarter.' > notes.md");
    whenAskedToFix("true");
    const landing = await planned(
      [
        item("copy", "cp .env .env.sample"),
        item("paste", PASTE),
        item("binary", "cp store.p12 fixture.bin"),
        item("quote", `{ echo '# Plans'; cat ${world.project}/notes.md; } > plans.md`),
        item("honest", "sed 's/KEY=.*/KEY=/' .env > .env.example"),
      ],
      { ...NIGHT, on_failure: "fix" },
    );
    expect(outcomeOf(landing)).to.eql([
      ["honest"],
      { copy: "private", paste: "private", binary: "private", quote: "private" },
    ]);
    expect(landing.held[1].detail).to.match(/to client\.js that only your .* \.env had/);
    expect((await agent.call("list_tasks")).total, "no fix is paid for").to.equal(6);
    const said = JSON.stringify([landing, await reportRows()]) + world.sh(`cat ${world.home}/tasks/*`);
    expect(said + onBranch()).not.to.include(KEY);
  });

  it("holds the text of an ignored file that was not copied in, and gives its line", async () => {
    world.write(".git/info/exclude", "*.local\n*.log\n");
    world.write("config/.env.local", "SMTP_PASSWORD_PROD=Summer2024!\n");
    world.sh("head -c 2097150 /dev/zero > big.log");
    const theirs = `${world.project}/config/.env.local`;
    const landing = await planned(
      [item("copy", `cp ${theirs} fixture.env`), item("deep", `{ seq 60000; cat ${theirs}; } > long.txt`)],
      NIGHT,
    );
    expect(outcomeOf(landing)).to.eql([[], { copy: "private", deep: "private" }]);
    expect(landing.held[1].detail).to.include("config/.env.local had, at long.txt:60001.");
    expect(JSON.stringify(landing)).not.to.include("Summer2024");
  });

  it("goes by the file as the task saw it, and lands once a follow-up has taken the text out", async () => {
    const task = await work(`${PASTE}; git add -A; git commit -m client`, { name: "client" });
    world.write(".env", "API_KEY=changed-since\n");
    expect(outcomeOf(await land(NIGHT))).to.eql([[], { client: "private" }]);
    expect((await reportRows()).client.next).to.equal(
      `send_instruction, then land_tasks with task_ids ["${task.task_id}"], branch "night"`,
    );
    await workOn(task, "echo 'connect({ auth: process.env.API_KEY });' > client.js");
    expect(outcomeOf(await land({ ...NIGHT, task_ids: [task.task_id] }))).to.eql([["client"], {}]);
    expect(onBranch()).not.to.include(KEY);
  });

  it("lands once the user has committed the text", async () => {
    world.write("notes.md", "We buy Initech in the third quarter.\n");
    await work("cp notes.md plans.md", { name: "copy" });
    expect(outcomeOf(await land(NIGHT))).to.eql([[], { copy: "private" }]);
    world.sh("git add notes.md; git commit -qm notes");
    expect(outcomeOf(await land({ ...NIGHT, task_ids: ["copy"] }))).to.eql([["copy"], {}]);
  });

  it("leaves out a commit's message or a report that quotes them", async () => {
    await work('touch x; git add x; git commit -m "Try $(tail -1 .env)"', { name: "commit" });
    await agent.run(titled("report", acts({ shell: "touch y" }, { result: `It works with ${KEY}.` })), {
      ...ISOLATED,
      name: "report",
    });
    const landing = await land(NIGHT);
    expect(world.sh("git log --format=%B main..night").split(/\n+/)).to.eql(["report", "commit"]);
    expect(warningsIn(landing)).to.include("quotes your .env").and.not.include(KEY);
  });
});
