import { expect } from "chai";
import {
  button,
  detail,
  expectNoJargon,
  group,
  message,
  offers,
  open,
  page,
  press,
  reply,
  row,
  shows,
  withDashboard,
} from "../support/dashboard.js";
import { acts, agent, world } from "../support/each.js";
import { item, pause, planned, project, running, whenAskedToFix, work } from "../support/isolated.js";
import { CHECK, FILES, REWRITE } from "../support/proving.js";
import { until } from "../support/until.js";

const section = (name) => detail().locator("section", { has: page.getByRole("heading", { name }) });
const fact = (name) => detail().locator(`dt:text-is("${name}") + dd`);
const badge = () => detail().locator(".badge").first();
const filesOn = (branch) => world.sh(`git diff --name-only main...${branch}`).split("\n");
const saying = (shell, result) => acts({ shell }, { result });

async function copied(what) {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.evaluate(() => navigator.clipboard.writeText(""));
  await press(`Copy ${what}`);
  return until(() => page.evaluate(() => navigator.clipboard.readText()));
}

describe("a branch on the dashboard", () => {
  withDashboard({ standIn: true, prepare: () => project(FILES) });

  it("fills as work lands, leads on from what failed, and gives the text and the command that push it", async () => {
    world.sh(`git init -q --bare ${world.root}/remote; git remote add origin ${world.root}/remote`);
    const late = pause();
    const { landing } = await agent.call("dispatch_parallel", {
      defaults: { verify: "sh -c '! ls test/wants-zone || ls zone'", verify_retries: 0 },
      land: { branch: "night" },
      tasks: [
        {
          name: "zones",
          prompt: saying("echo UTC > zone; touch test/wants-zone", "Done.\nCAVEAT: Only <b>UTC</b>."),
          prove: true,
        },
        { name: "late", prompt: `Late\n${saying(`${late.command}; touch late`, "Done.")}` },
        { name: "pdf", prompt: saying("true", "CANNOT FINISH: no PDF library.") },
      ],
    });
    await open("night");
    await section("1 commit").getByText("Caveat: Only <b>UTC</b>.").waitFor();
    expect(await badge().innerText()).to.equal("filling");
    await shows(/running|queued/, section("Not on the branch"));
    await open("zones");
    await shows("It is on the branch night");
    await open("night");
    late.open();
    await agent.wait(landing.task_id);
    await section("2 commits").waitFor();
    await shows("no PDF library", section("Not on the branch"));
    await shows("night", group("Needs you"));
    expect(await badge().innerText()).to.equal("green");

    await message(section("Not on the branch")).fill(saying("touch pdf", "Done."));
    await press("Continue");
    await press("Land it on night");
    await section("3 commits").waitFor();
    await shows("nothing", group("Needs you"));
    await section("Not on the branch").waitFor({ state: "detached" });
    const commits = section("3 commits").locator("ol > li");
    expect(await commits.locator("strong").allInnerTexts()).to.eql(
      world.sh("git log --reverse --format=%s main..night").split("\n"),
    );
    expect(await commits.locator("code").allInnerTexts()).to.eql(
      world.sh("git log --reverse --abbrev=8 --format=%h main..night").split("\n"),
    );
    await press("Show the diff", commits.first());
    await commits.first().locator(".files").waitFor();
    expect(await commits.first().locator(".files .grow").allInnerTexts()).to.eql(filesOn("night~2"));

    world.sh("git commit -q --allow-empty -m mine");
    await shows("main, which is 1 commit ahead of it", fact("Base"));
    await shows("ls zone", fact("Checks"));
    expect(await fact("Cost").innerText()).to.equal("$0.040");
    expect((await group("Spend").boundingBox()).y).to.be.below(100);
    const text = (await world.cli(["report", "--markdown", "--branch", "night"])).stdout;
    expect((await copied("the text")).trim()).to.equal(text.trim());
    world.sh(await copied("the command"));
    expect(world.sh("git rev-parse night", `${world.root}/remote`)).to.equal(world.sh("git rev-parse night"));
    await expectNoJargon();

    world.sh("git checkout -q night; git commit -q --allow-empty -m 'By hand'; git checkout -q main");
    await shows("By hand", section("4 commits"));
    expect([await badge().innerText(), await button("Copy the command").count()]).to.eql(["not checked", 0]);
    await press("Check it again");
    await shows(/^green$/, group("Branches"));
  });

  it("checks and signs the branch of any project, and lands nothing else on it", async () => {
    const cwd = world.mkdir(`${world.root}/other`);
    const git = (script) => world.sh(script, cwd);
    git(`git clone -q ${world.project} .; git config user.name user; git config user.email user@localhost
      git config gpg.format ssh; git config user.signingkey ~/key; git config commit.gpgsign true
      ssh-keygen -q -t ed25519 -N passphrase -f ~/key`);
    const other = await world.connect({ cwd });
    const tasks = [];
    for (const name of ["dropped", "continued", "kept"])
      tasks.push(await work(`touch ${name}`, { name }, other));
    const task_ids = tasks.map(({ task_id }) => task_id);
    await other.wait((await other.call("land_tasks", { task_ids, branch: "night", verify: "true" })).task_id);
    await other.followUp(task_ids[1], running("touch unread"));
    await work("touch unchosen", { name: "unchosen" }, other);
    await work("touch elsewhere", { name: "elsewhere" });

    await open("night");
    await offers("Land again*", "Dismiss", "Discard");
    git("ssh-keygen -q -p -P passphrase -N '' -f ~/key");
    await press("Land again");
    await offers("Discard");
    expect(git("git cat-file -p night")).to.include("SSH SIGNATURE");

    git("git rebase -q --onto main night~2 night; git checkout -q main");
    const tip = git("git rev-parse night");
    await press("Check it again");
    await shows(/^green$/, group("Branches"));
    expect(git("git rev-parse night")).to.equal(tip);
    expect(git("git diff --name-only main night").split("\n")).to.eql(["continued", "kept"]);
    expect(world.sh("git branch --list night")).to.equal("");
  });

  it("says that it is reading a branch, and that a squashed one is merged", async () => {
    await planned([item("x", "touch x"), item("y", "touch y")], { branch: "night", verify: "true" });
    const asked = [];
    await page.route("**/branch", (route) => void asked.push(route), { times: 1 });
    await open("night");
    await shows("Reading the branch");
    await (await until(() => asked[0])).continue();
    await section("2 commits").waitFor();

    world.sh("git commit -q --allow-empty -m mine; git rebase -q main night; git checkout -q main");
    await shows(/^not checked$/, group("Branches"));
    world.sh("git merge -q --squash night; git commit -qm night");
    await shows(/^merged$/, group("Branches"));
    await shows("The work of 2 tasks is now in main");
    await offers("Discard");
  });

  it("names the tests that show a commit, and is not green while an old test fails", async () => {
    const tap = (name, test) =>
      `if ${test}; then echo "ok - ${name}"; else echo "not ok - ${name}"; bad=1; fi`;
    world.write(
      "check.sh",
      `echo 'TAP version 13'\n${tap("old", "false")}\nfor t in test/*.sh; do . $t; done; echo 1..2; exit $bad\n`,
    );
    world.write("test/total.sh", tap("total", CHECK));
    world.sh("git add -A; git commit -qm tests");
    world.write(`${world.root}/zone.sh`, tap("keeps the zone", "[ -e zone ]"));
    await planned(
      [item("zones", `touch zone; cp ${world.root}/zone.sh test`), item("totals", REWRITE)],
      { branch: "night" },
      { verify: "sh check.sh", prove: true },
    );
    await open("night");
    await shows("Shown by: keeps the zone", section("1 commit"));
    expect([await badge().innerText(), await fact("Still failing").innerText()]).to.eql(["not green", "old"]);

    await section("Not on the branch").getByRole("link", { name: "Read its changes, and decide" }).click();
    await shows("The tests in question: total.");
    await detail().getByRole("group", { name: "Changes to test/expected" }).waitFor();
    await press("Accept it, and land it on night");
    expect(await reply("Accept it, and land it on night")).to.include("suspect");
    await shows("It changed what tests expect: total", section("2 commits"));
    expect(world.sh("git show night:code.txt")).to.equal("2");
  });

  it("lands again after a missing command and a red base, with the same tasks", async () => {
    const tasks = [await work("touch x", { name: "x" }), await work("touch y", { name: "y" })];
    await work("touch other", { name: "other" });
    const task_ids = tasks.map(({ task_id }) => task_id);
    await agent.call("land_tasks", { task_ids, branch: "night", verify: "lss mended" });
    await open("night");
    await shows(/lss.*not found/);
    await offers("Land again*", "Change the check, and land again", "Dismiss", "Discard");
    await press("Change the check, and land again");
    await reply("Change the check, and land again", (check) => check.replace("lss", "ls"));
    await shows("fails the check by itself");
    expect(world.sh("git branch --list night")).to.equal("");

    world.sh("touch mended; git add mended; git commit -qm mended");
    await press("Land again");
    await section("2 commits").waitFor();
    expect(filesOn("night")).to.eql(["x", "y"]);
    await shows(/^green$/, group("Branches"));
    await shows("ls mended", fact("Checks"));
    expect(await group("Failed").count()).to.equal(0);

    await page.goBack();
    await detail().getByRole("link", { name: "open the branch as it is now" }).click();
    await press("Discard");
    expect(await reply("Discard")).to.include("The branch night stays");
    await detail().waitFor({ state: "detached" });
    expect(filesOn("night")).to.eql(["x", "y"]);
  });

  it("leads on from a night in which nothing landed, since its check cannot run", async () => {
    await planned([item("x", "touch x")], { branch: "night" }, { verify: "ture" });
    await open("x");
    await offers("Change the check*", "Dismiss", "Discard");
    await shows("Verification: failed before any work");
    await open("night");
    whenAskedToFix("touch x");
    await press("Change the check");
    await reply("Change the check", (check) => check.replace("ur", "ru"));
    await shows("Verification: passed");
    await open("night");
    await shows("Its check passed.");
    expect(await detail().innerText()).not.to.include("is not finished");
    await press("Land it on night");
    await section("1 commit").waitFor();
    expect(filesOn("night")).to.eql(["x"]);
  });

  it("has held work fixed, although it is suspect and its first fix fails", async () => {
    await planned(
      [item("fine", "touch fine"), item("totals", `${REWRITE}; touch bad`, { verify: CHECK, prove: true })],
      { branch: "night", verify: "! ls bad" },
      { verify_retries: 0 },
    );
    await open("totals");
    await press("Accept it, and land it on night");
    await reply("Accept it, and land it on night");
    await section("Not on the branch").getByRole("link", { name: "Read its changes, and decide" }).click();
    await shows("left it out: it breaks the check");
    const fix = "Accept it, have it fixed, and land it on night";
    await offers(fix, "Verify again", "Change the check", "Discard", "Merge");
    await shows("It is meant for night. To put it in your files instead:");
    whenAskedToFix("touch tried");
    await press(fix);
    expect(await reply(fix)).to.include("costs money");

    await message(section("Not on the branch")).fill(running("rm bad tried"));
    await shows("verify failed", row("totals"));
    await press("Continue");
    await press("Accept it, and land it on night");
    await reply("Accept it, and land it on night");
    await section("2 commits").waitFor();
    expect(filesOn("night")).to.eql(["code.txt", "fine", "test/added", "test/expected"]);
  });

  it("resumes the queued tasks and the landing after a crash, and counts the time that a task ran", async () => {
    world.configure({ max_concurrent: 1 });
    const cut = pause();
    await agent.call("dispatch_parallel", {
      land: { branch: "night", verify: "true" },
      tasks: [item("first", `touch first; ${cut.command}`), item("second", "touch second")],
    });
    await until(cut.isReached);
    // It runs on for a while with no event.
    const ranUntil = Date.now() + 1500;
    await until(() => Number(world.sh(`date -r ${world.home}/pulse +%s%3N || echo 0`)) > ranUntil);
    await agent.close();
    await world.cutPower();
    await press("Start it");
    await row("second", group("Waiting to be resumed")).waitFor();
    await row("first", group("Failed")).waitFor();
    await shows("Land 2 tasks on night", group("Needs you"));
    expect(parseFloat(await row("first").locator(".figures").innerText())).to.be.at.least(1.5);

    whenAskedToFix("true");
    await press("Resume all");
    await shows("Landed 2 tasks on night", group("Branches"));
    await shows("nothing", group("Needs you"));
    expect(filesOn("night")).to.eql(["first", "second"]);
  });
});
