import { expect } from "chai";
import { request } from "node:http";
import { button, detail, page, press, server, url, withDashboard } from "../support/dashboard.js";
import { agent, model, script, world } from "../support/each.js";
import { ask, bash, gate, heard, say, use, write } from "../support/model.js";
import { isCurrentCli } from "../support/programs.js";
import { until } from "../support/until.js";

describe("the dashboard, in Chromium", () => {
  withDashboard();

  const open = (task_id) => page.locator(`[data-task="${task_id}"]`).last().click();

  it("starts empty, and follows a task live to its diff and its merge", async () => {
    await page.getByText("No tasks yet").waitFor();
    await page.getByText("claude-orchestrator run --plan TODO.md").waitFor();
    const pause = gate(say("Added a line."));
    const task_id = await agent.start(script(bash("echo two >> a.txt"), pause), {
      name: "add a line",
      isolation: "worktree",
      verify: "echo CHECKED",
    });
    await page.locator(".row", { hasText: "Bash: echo two" }).waitFor();
    await open(task_id);
    pause.open();
    await detail().getByText("Its output").click();
    for (const text of ["Verification: passed", "CHECKED", "$0.01"])
      await detail().getByText(text).first().waitFor();
    await page.getByRole("region", { name: "Needs you" }).getByText("has unmerged work").waitFor();
    const colours = await Promise.all(
      [".added", ".context"].map((part) =>
        page.locator(`.patch ${part}`).evaluate((line) => getComputedStyle(line).color),
      ),
    );
    expect(colours[0]).not.to.equal(colours[1]);
    expect(await page.getByRole("region", { name: "Spend" }).innerText()).to.match(/\$0\.01\d today/);
    await button("Merge").click();
    await page.getByText("Merged 1 file").waitFor();
    expect(world.read("a.txt")).to.equal("one\ntwo\n");
  });

  it("puts what needs a person first, and allows, denies and answers under a ceiling", async () => {
    world.configure({ max_permission: "ask" });
    const task_id = await agent.start(
      script(bash("touch one"), bash("touch two"), ask("Which?", "this", "THAT-ONE")),
    );
    await agent.run("a newer task");
    await page.locator("pre", { hasText: "touch one" }).waitFor();
    expect(await page.locator("main h2").first().innerText()).to.include("Needs you");
    await button("Allow").click();
    await page.locator("pre", { hasText: "touch two" }).waitFor();
    await page.getByLabel("A note for the subagent").fill("NO-NEED");
    await button("Deny").click();
    await button("THAT-ONE").click();
    await button("Answer").click();
    await agent.statusWhen(task_id, ({ status }) => status === "completed");
    expect([world.read("one"), world.read("two")]).to.eql(["", undefined]);
    expect(heard(model.lastRequest)).to.include("NO-NEED").and.include("THAT-ONE");
  });

  it("says that a file is outside the project, sends one choice, and drops nothing that was typed", async () => {
    const outside = `${world.root}/outside.txt`;
    const options = ["left", "right"].map((label) => ({ label, description: label, preview: `<${label}>` }));
    const choice = (question) =>
      use("AskUserQuestion", { questions: [{ question, header: "Side", multiSelect: false, options }] });
    const task_id = await agent.start(
      script(write(`${world.project}/../outside.txt`, "x"), choice("Which side?"), choice("And now?")),
      { permission: "ask" },
    );
    await page.getByText(`That is outside its folder: ${outside}`).waitFor();
    await page.getByLabel("A note for the subagent").fill("BEFORE-ALLOW");
    await press("Allow");
    await page.locator("pre", { hasText: "<right>" }).waitFor();
    for (const label of ["left", "right"]) await button(label).click();
    await page.getByLabel("A note for the subagent").fill("BESIDE-CHOICE");
    await press("Answer");
    await page.getByRole("group", { name: "And now?" }).getByRole("textbox").fill("BEFORE-DECIDE");
    await press("Let it decide");
    await agent.statusWhen(task_id, ({ status }) => status === "completed");
    expect(world.read(outside)).to.equal("x");
    expect(await agent.logs(task_id)).to.include("answered: right");
    for (const typed of ["BEFORE-ALLOW", "BESIDE-CHOICE", "BEFORE-DECIDE"])
      expect(heard(model.lastRequest)).to.include(typed);
  });

  it("steers and stops by keyboard alone, in a narrow dark pane", async () => {
    const light = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    await page.setViewportSize({ width: 340, height: 700 });
    await page.emulateMedia({ colorScheme: "dark" });
    const next = gate();
    const task_id = await agent.start(
      `${"A-very-long-word".repeat(9)} ${script(bash("touch begun; sleep 600"), next)}`,
    );
    await until(() => world.read("begun") === "");
    const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
    const tabTo = async (locator) => {
      await locator.waitFor();
      await until(
        async () =>
          (await locator.evaluate((element) => element === document.activeElement)) ||
          void (await page.keyboard.press("Tab")),
      );
    };
    await tabTo(page.locator(".row"));
    expect(await overflow()).to.equal(0);
    await page.keyboard.press("Enter");
    await page.locator("article h2:focus").waitFor();
    await tabTo(page.getByLabel("Message to the subagent"));
    await page.keyboard.type("BY-KEYBOARD");
    for (const key of ["Tab", "Space", "Tab", "Enter"]) await page.keyboard.press(key);
    await next.reached;
    expect(heard(model.lastRequest)).to.include("BY-KEYBOARD");
    // The oldest CLI says that it has read a message only once the model answers.
    if (isCurrentCli) await detail().locator(".log").getByText("steering delivered: BY-KEYBOARD").waitFor();
    expect(await overflow()).to.equal(0);
    await tabTo(button("Stop"));
    await page.keyboard.press("Enter");
    await agent.statusWhen(task_id, ({ status }) => status === "stopped");
    await page.keyboard.press("Escape");
    await page.locator(".row:focus").waitFor();
    expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).not.to.equal(light);
  });

  it("shows HTML in a log line, a file name and a result as text", async () => {
    const html = "<img src=x onerror=alert(1)>";
    const { task_id } = await agent.run(script(bash(`echo '${html}' > '${html}'`), say(html)), {
      name: html,
    });
    await open(task_id);
    for (const place of [".log", ".files", ".patch", "h2"])
      await detail().locator(place, { hasText: html }).waitFor();
    expect(await page.locator("img").count()).to.equal(0);
  });

  it("draws what waited on what, and shows a goal's verdict", async () => {
    const { tasks } = await agent.call("dispatch_parallel", {
      tasks: [
        { name: "base", prompt: "x" },
        { name: "top", goal: "green", after: ["base"] },
      ],
    });
    await page.getByRole("link", { name: "top: completed, after base" }).waitFor();
    expect(await page.locator(".links line").count()).to.equal(1);
    await open(tasks[1].task_id);
    await detail().getByRole("heading", { name: "Goal: met" }).waitFor();
  });

  it("says when the daemon or its own server is gone", async () => {
    await page.getByText("No tasks yet").waitFor();
    await world.cli(["daemon", "stop"]);
    await button("Start it").click();
    await page.getByRole("alert").waitFor({ state: "detached" });
    await open((await agent.run("hello")).task_id);
    await detail().locator(".log").waitFor();
    server.child.kill("SIGINT");
    await page.getByRole("alert").getByText("Disconnected").waitFor();
    expect((await server.done).code).to.equal(0);
  });

  it("answers only with its token, its own Host and its own Origin, and starts no task", async () => {
    const { origin, port, pathname } = new URL(url);
    const statusOf = (path, headers = {}, method = "GET") =>
      new Promise((resolve, reject) =>
        request(origin + path, { method, headers }, (response) => resolve(response.destroy().statusCode))
          .on("error", reject)
          .end(method === "POST" ? "{}" : undefined),
      );
    expect(await statusOf(pathname)).to.equal(200);
    for (const path of ["/", "/events", `/${"x".repeat(32)}/events`])
      expect(await statusOf(path)).to.equal(401);
    expect(await statusOf("/call/stop_task", {}, "POST")).to.equal(401);
    expect(await statusOf(pathname, { host: `rebound.example:${port}` })).to.equal(403);
    expect(await statusOf(`${pathname}call/stop_task`, { origin: "http://other.example" }, "POST")).to.equal(
      403,
    );
    expect(await statusOf(`${pathname}call/dispatch_task`, {}, "POST")).to.equal(404);
    const listening = world
      .read("/proc/net/tcp")
      .split("\n")
      .filter((line) =>
        new RegExp(`:${Number(port).toString(16).toUpperCase().padStart(4, "0")} \\S+ 0A`).test(line),
      );
    expect(listening.map((line) => line.trim().split(/[ :]+/)[1])).to.eql(["0100007F"]);
  });

  it("opens a browser at an address that works once, so that no process list shows the token", async () => {
    world.write(`${world.root}/bin/xdg-open`, `#!/bin/sh\necho "$1" > ${world.root}/opened\n`, 0o755);
    const other = world.start(["dashboard"], { env: { PATH: `${world.root}/bin:${world.env.PATH}` } });
    const opened = (await until(() => other.stdout && world.read(`${world.root}/opened`))).trim();
    expect((await fetch(opened)).url)
      .to.equal(other.stdout.trim())
      .and.not.include(opened);
    expect((await fetch(opened)).status).to.equal(401);
  });
});
