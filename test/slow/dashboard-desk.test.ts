import axe from "axe-core";
import { expect } from "chai";
import { duration } from "../../src/dashboard/format.js";
import {
  button,
  detail,
  expectNoJargon,
  group,
  message,
  open,
  page,
  press,
  reply,
  row,
  server,
  shows,
  url,
  withDashboard,
} from "../support/dashboard.js";
import { acts, agent, world } from "../support/each.js";
import {
  folderOf,
  ISOLATED,
  item,
  pause,
  planned,
  project,
  running,
  whenAskedToFix,
  work,
} from "../support/isolated.js";
import { asks, NIGHT_FILES, playNight } from "../support/night.js";
import { until } from "../support/until.js";
import { isAlive } from "../support/world.js";

const hasFocus = () => until(() => page.evaluate(() => document.activeElement !== document.body));
const HANG = { hang: true };

describe("the dashboard's desk, in Chromium", () => {
  withDashboard({ standIn: true, prepare: () => project(NIGHT_FILES) });

  it("leads from a night's work to a landed branch", async () => {
    await playNight(agent, world);
    await group("Failed").locator(".row", { hasText: "rounding" }).waitFor();
    await shows("after dates", row("csv"));
    await shows("suspect", group("To look at"));
    await open("rounding");
    await shows("differ");
    await expectNoJargon();
    await message().fill(
      acts({ shell: "echo 1 > src/total.txt; touch src/round.txt" }, { result: "Mended." }),
    );
    await press("Continue");
    await shows("Mended.");
    await shows("Rounded to the nearest cent.");
    await group("Ready to land").getByText("4 tasks").waitFor();
    expect(await group("Failed").count()).to.equal(0);

    await press("Choose all that are ready");
    await page.getByLabel("Land totals").check();
    await page.getByLabel("Branch", { exact: true }).fill("night");
    await press("Land on the branch");
    expect(await reply("Take it")).to.match(/totals.*suspect/s);
    await shows("5 commits");
    expect(world.sh("git rev-list --count main..night")).to.equal("5");
    await hasFocus();
    await expectNoJargon();
    expect(await page.getByRole("link", { name: "rounding: completed, 1 follow-up" }).count()).to.equal(1);
  });

  it("shows what a merge would write, a file at a time, merges only that, and undoes it", async () => {
    const { csv } = await playNight(agent, world);
    await open("dates");
    await detail().getByRole("cell", { name: "20:00 UTC" }).waitFor();
    await open("csv");
    await shows("What a merge would write: 4 files");
    const file = (name) => detail().locator(".files button", { hasText: name });
    expect(await file("logo.png").innerText()).to.include("binary");
    expect(await file("test/zones").locator(".badge").innerText()).to.equal("test");
    await file("src/parser.js → src/parse.js").click();
    expect((await detail().locator(".patch .added").innerText()).replace(/\s+/g, " ").trim()).to.equal(
      "4 +export const offset = 120;",
    );

    world.write(`${folderOf({ task_id: csv })}/unseen.txt`, "by hand");
    await press("Merge");
    await shows("no longer what was shown");
    expect(world.sh("git status --short")).to.equal("");
    await file("unseen.txt").waitFor();
    await press("Merge");
    await shows("Merged 5 files");
    await hasFocus();
    await press("Undo the merge");
    expect(await reply("Undo the merge")).to.include("merged together with 1 other task");
    await shows("Took the merge back");
    expect(world.sh("git status --short")).to.equal("");
    await open("totals");
    await file("test/expected").waitFor();
    expect(await file("test/expected").locator(".badge").allInnerTexts()).to.eql(["test", "suspect"]);
  });

  it("asks about each guard by itself", async () => {
    await playNight(agent, world);
    world.sh("git checkout -qb other; git commit -q --allow-empty -m more");
    await open("rounding");
    await press("Merge");
    const asked = [await reply("Take it"), await reply("Cancel")];
    await shows("Nothing was changed.");
    expect(asked.map((text) => /unfinished|now on other/.exec(text)[0])).to.eql([
      "unfinished",
      "now on other",
    ]);
    expect([asked.join(), world.read("src/total.txt")]).to.satisfy(
      ([text, total]) => !text.includes("accept") && total === "1\n",
    );
    await press("Merge");
    await reply("Take it");
    await reply("Take it");
    await shows("Merged 1 file");
  });

  it("verifies again, dismisses and discards", async () => {
    const verify = `test -e ${world.root}/up`;
    for (const name of ["flaky", "wrong", "useless"])
      await agent.run(running(`touch ${name}`), { ...ISOLATED, name, verify, verify_retries: 0 });
    world.write(`${world.root}/up`, "");
    await open("flaky");
    await press("Verify again");
    await shows("Verification: passed");
    await open("wrong");
    await press("Dismiss");
    await shows("Dismissed", group("Done"));
    await open("useless");
    await press("Discard");
    await page.getByRole("dialog").press("Escape");
    await shows("Nothing was changed.");
    await press("Discard");
    expect(await reply("Discard")).to.match(/useless.* has unmerged work.*loses/s);
    await row("useless").waitFor({ state: "detached" });
    await hasFocus();
    expect((await agent.call("get_report")).tasks.map(({ name, state }) => `${name} ${state}`)).to.eql([
      "flaky ready",
      "wrong done",
    ]);
  });

  it("offers a way on after a stopped follow-up, and when an ignored file is in the way", async () => {
    const first = await work("touch kept; echo x > in.log; git add -f in.log", { name: "logs" });
    const blocker = await agent.start(acts(HANG));
    const { task_id } = await agent.call("send_instruction", {
      task_id: first.task_id,
      message: "more",
      after: [blocker],
    });
    await agent.call("stop_task", { task_id });
    world.write("in.log", "mine");
    await open("logs");
    await shows(/ignores are in its way.*in\.log/);
    await press("Merge without those files");
    await reply("Take it");
    await shows("Merged 1 file");
    expect([world.read("kept"), world.read("in.log")]).to.eql(["", "mine"]);
  });

  it("names a conflict, and merges without it", async () => {
    await work("echo theirs > a.txt; touch kept", { name: "clash" });
    world.write("a.txt", "mine\n");
    await open("clash");
    await shows("conflicts with your files in a.txt");
    await shows("<<<<<<< your files");
    // Git's labels hold the time.
    const shownAt = Date.now();
    await until(() => Date.now() > shownAt + 1000);
    await press("Merge without those files");
    await shows("Merged 1 file");
    expect([world.read("a.txt"), world.read("kept")]).to.eql(["mine\n", ""]);
  });

  it("says why a landing held a task, has it fixed, and takes a corrected check", async () => {
    await planned([item("breaker", "touch bad good")], {
      branch: "night",
      verify: "! ls bad",
      on_failure: "hold",
    });
    whenAskedToFix("rm bad");
    await open("breaker");
    await shows("left it out: it breaks the check");
    await expectNoJargon();
    await press("Have it fixed, and land it on night");
    expect(await reply("Have it fixed, and land it on night")).to.include("costs money");
    await shows("1 commit");
    expect(world.sh("git diff --name-only main night")).to.equal("good");
    await agent.run(running("touch x"), { ...ISOLATED, name: "typo", verify: "ture" });
    await open("typo");
    await press("Change the check");
    await reply("Change the check", (check) => check.replace("ur", "ru"));
    await shows("Verification: passed");
  });

  it("has one row for a branch, and follows git when that is deleted", async () => {
    await planned([item("x", "touch x")], { branch: "night", verify: "true" });
    await planned([item("y", "touch y")], { branch: "night", verify: "true" });
    await shows("Landed 2 tasks on night", group("Branches"));
    expect(await page.locator(".row .title").allInnerTexts()).to.eql(["night", "y", "x"]);
    world.sh("git branch -qD night");
    await group("To look at").getByText("2 tasks").waitFor();
    await group("To look at").locator(".row").first().click();
    await shows("Its work is no longer on the branch night, which is gone.");
    await detail().getByRole("button", { name: "Land it on night" }).waitFor();
    await press("Dismiss");
    await shows("Dismissed. Its work is no longer on the branch night", group("Done"));
  });

  it("starts no daemon in place of one that was killed", async () => {
    await agent.close();
    await shows("No tasks yet", page);
    await world.killDaemon();
    await shows("not running", page.getByRole("alert"));
    expect(await world.daemon()).to.eql({ running: false });
  });

  it("puts no request in another's place under the pointer", async () => {
    const asking = (name, ...list) => agent.start(acts(...list, HANG), { name, permission: "ask" });
    const late = pause();
    await asking("older", { shell: late.command }, asks("Bash", { command: "rm a.txt" }));
    const id = await asking(
      "newer",
      asks("Bash", { command: "touch x\ntouch y" }),
      asks("Bash", { command: "rm b.txt" }, "2"),
    );
    expect(await page.locator(".request pre").innerText()).to.equal("touch x\ntouch y");
    await shows(world.project, page.locator(".request"));
    await until(async () => (await button("Allow").getAttribute("aria-disabled")) === "false");
    const { x, y } = await button("Allow").boundingBox();
    await page.mouse.move(x + 9, y + 9);
    late.open();
    await shows("rm a.txt", page);
    const click = () => page.mouse.down().then(() => page.mouse.up());
    await click();
    await shows("rm b.txt", page);
    await until(async () => (await page.locator('.request .primary[aria-disabled="false"]').count()) === 2);
    await click();
    await page.getByLabel("Filter tasks").fill("nothing like it");
    await shows("No task matches", page);
    expect(await page.locator(".request pre").allInnerTexts()).to.eql(["rm a.txt", "rm b.txt"]);
    expect((await agent.logs(id)).filter((line) => line.startsWith("allowed"))).to.have.length(1);
  });

  it("sends exact labels, and keeps what was typed", async () => {
    const options = ["Yes, with tests", "Yes, with docs", "No"].map((label) => ({
      label,
      description: `About ${label}`,
    }));
    const questions = [{ question: "Ship it?", multiSelect: true, options }];
    const prompt = acts(asks("AskUserQuestion", { questions }), asks("Bash", { command: "ls" }, "2"), HANG);
    const task_id = await agent.start(prompt, { name: "asker", permission: "ask" });
    await shows("About Yes, with docs", page);
    for (const label of ["No", "Yes, with docs", "Yes, with tests", "No"]) await button(label).click();
    await page.getByLabel("In your own words").fill("soon");
    await open("asker");
    await message().fill("a steer");
    await page.keyboard.press("Escape");
    await page.locator(".row:focus").waitFor();
    await page.getByLabel("Filter tasks").fill("needs input");
    await until(async () => (await page.getByRole("button", { pressed: true }).count()) === 2);
    await press("Answer");
    await page.getByLabel("A note for the subagent").fill("a reason");
    expect(await agent.logs(task_id)).to.include("answered: Yes, with tests, Yes, with docs, soon");
    await agent.call("stop_task", { task_id });
    await page.getByLabel("Filter tasks").fill("stopped");
    await open("asker");
    await until(async () => (await message().inputValue()) === "a steer\na reason");
  });

  it("finds the daemon again, starts none by itself, counts no downtime, and resumes", async () => {
    const task_id = await agent.start(acts({ say: "working" }, HANG), { name: "long" });
    await shows("working", row("long"));
    await agent.close();
    const { pid } = await world.daemon();
    process.kill(pid);
    await shows("not running", page.getByRole("alert"));
    await until(() => !isAlive(pid));
    await row("long").click();
    await shows("The daemon is not running.");
    expect(await world.daemon()).to.eql({ running: false });
    const client = await world.connect();
    await page.getByRole("alert").waitFor({ state: "detached" });
    await shows(`${duration((await client.status(task_id)).elapsed_ms)} · unpriced`, row("long"));
    await expectNoJargon();
    await press("Resume all");
    await shows("heard: You were interrupted", group("Done"));
    await shows("at least $0.010 today", group("Spend"));
  });

  it("loads earlier log lines and holds still, and follows a running task's diff", async () => {
    const more = pause();
    await agent.start(
      acts({ lines: 263 }, { shell: `${more.command}; touch later.txt` }, { say: "newest" }, HANG),
      { ...ISOLATED, name: "talker" },
    );
    await until(more.isReached);
    await open("talker");
    const log = detail().locator(".log");
    await shows("line 263", log);
    const line = log.getByText("line 70 ");
    await log.evaluate((element) => element.scrollTo(0, 0));
    const offset = async () => (await line.boundingBox()).y - (await log.boundingBox()).y;
    await log.getByText("line 1 x").waitFor({ state: "attached" });
    const before = await offset();
    expect(before).to.be.within(0, 1000);
    more.open();
    await log.getByText("newest").waitFor({ state: "attached" });
    await shows("later.txt", detail().locator(".files"));
    expect(await offset()).to.equal(before);
  });

  it("works in seven tabs, and says what happened to an unknown id or a server that is gone", async () => {
    const { task_id } = await agent.run(
      acts({ result: "[x](javascript:alert(1)) ![y](http://127.0.0.1:1/y) <b>bold</b>" }),
      { name: "one" },
    );
    for (let tabs = 1; tabs < 7; tabs++) {
      const tab = await page.context().newPage();
      await tab.goto(`${url}#${task_id}`);
      await shows("<b>bold</b>", tab.locator(".markdown"));
      expect(await tab.locator(".markdown :is(a, img, b)").count()).to.equal(0);
    }
    await page.goto(`${url}#t0000000`);
    await shows('There is no task "t0000000"');
    await expectNoJargon();
    server.child.kill("SIGINT");
    await server.done;
    await row("one").click();
    await shows("server is gone");
  });

  it("scrolls nowhere sideways at 380 px, and passes axe's checks, light and dark", async () => {
    const ids = await playNight(agent, world, { branch: "night" });
    await agent.start(acts(asks("Bash", { command: "x".repeat(200) }), HANG), {
      name: "n".repeat(100),
      permission: "ask",
    });
    await page.locator(".request pre").waitFor();
    await page.setViewportSize({ width: 380, height: 4000 });
    await page.evaluate(axe.source);
    const view = (id, part) => async () => {
      await page.evaluate((hash) => (location.hash = hash), id);
      await detail().locator(".facts", { hasText: id }).waitFor();
      await detail().locator(part).first().waitFor();
    };
    for (const show of [
      () => group("Timeline").waitFor(),
      view(ids.landing, ".commits"),
      ...[ids.dates, ids.totals, ids.rounding].map((id) => view(id, ".files")),
      () => press("Change the check").then(() => page.getByRole("dialog").waitFor()),
    ]) {
      await show();
      const wide = await page.evaluate(() =>
        [...document.querySelectorAll("html, article, dialog, pre, .patch, .log, .files")]
          .filter((box) => box.scrollWidth > box.clientWidth)
          .map(({ outerHTML }) => outerHTML.slice(0, 80)),
      );
      expect(wide).to.eql([]);
      for (const colorScheme of ["light", "dark"]) {
        await page.emulateMedia({ colorScheme });
        const { violations, passes } = await page.evaluate(() => window.axe.run());
        expect(violations.flatMap(({ nodes }) => nodes.map(({ failureSummary }) => failureSummary))).to.eql(
          [],
        );
        expect(passes.find(({ id }) => id === "color-contrast").nodes).to.have.length.above(2);
      }
    }
  });
});
