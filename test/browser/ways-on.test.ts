import { expect } from "chai";
import {
  button,
  detail,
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
import { ISOLATED, land, LINES, pause, project, work } from "../support/isolated.js";
import { CHECK, FILES, REWRITE } from "../support/proving.js";
import { until } from "../support/until.js";

const PAGES = { "app/[id]/page.tsx": LINES, "app/i/page.tsx": LINES };
const listed = () => detail().locator(".files .grow").allInnerTexts();

describe("the dashboard offers only what can work, and says what is so", () => {
  withDashboard({ standIn: true, prepare: () => project({ ...FILES, ...PAGES, "logo.png": "\0one" }) });

  it("merges without exactly the files in conflict, be they renamed, binary or named like a glob", async () => {
    await work(
      `sed -i s/1/theirs/ a.txt b.txt app/*/page.tsx; mv a.txt moved.txt; printf '\\0two' > logo.png`,
      { name: "clash" },
    );
    world.sh(
      `sed -i s/1/mine/ a.txt b.txt 'app/[id]/page.tsx'; mv b.txt mine.txt; printf '\\0me' > logo.png`,
    );
    await open("clash");
    await offers("Have the subagent resolve it", "Merge without those files", "Discard");
    const marked = detail().locator(".files button", { has: page.locator(".conflict") });
    expect(await marked.count()).to.equal(4);
    expect(await listed()).to.include("logo.png");
    const before = world.sh("git status --short").split("\n");
    await press("Merge without those files");
    await shows(/Merged 1 file, uncommitted. Left out: /);
    expect(world.sh("git status --short").split("\n")).to.have.members([...before, " M app/i/page.tsx"]);
    expect(world.read("app/i/page.tsx")).to.include("theirs");

    // All that is left conflicts, so there is nothing to merge without it.
    await offers("Have the subagent resolve it", "Undo the merge", "Discard");
    await shows("What a merge left out is still unmerged", row("clash"));
    expect(await detail().innerText()).not.to.match(/merged into your files|matches no changed file/);
  });

  it("offers no merge of work that is being landed, and takes back the badges of an undone landing", async () => {
    const check = pause();
    await work("touch good", { name: "good" });
    await work("touch bad", { name: "bad" });
    await open("good");
    await offers("Merge*", "Discard");
    const landed = land({ verify: `${check.command}; ! ls bad` });
    await until(check.isReached);
    await offers("Discard");
    expect(await page.getByLabel("Land good").count()).to.equal(0);
    check.open();
    await landed;
    await open("bad");
    await offers("Have it fixed, and land it in your files*", "Merge", "Discard");

    const name = "Land 2 tasks in your files";
    await open(name);
    await press("Dismiss");
    await row(name, group("Landed")).waitFor();
    expect(await row(name, group("Needs you")).count()).to.equal(0);
    expect(world.read("good")).to.equal("");
    await press("Undo the merge");
    await shows("undone since");
    await row("good", group("Ready to land")).waitFor();
    expect(world.sh("git status --short")).to.equal("");
    expect(await detail().locator(".badge").allInnerTexts()).to.eql(["done", "held", "ready"]);
    expect(await detail().innerText()).not.to.include("on what landed");

    await page.getByLabel("Filter tasks").fill("nothing like it");
    await page.getByRole("heading", { name: "Needs you 2, of which the filter hides 2" }).waitFor();
  });

  it("continues past a limit with a higher one, and keeps the steering and the failures in the conversation", async () => {
    const steered = pause();
    const limit = (subtype) => ({ result: { subtype, is_error: true } });
    const next = (...list) => world.write(`${world.env.TMPDIR}/unscripted-acts`, acts(...list));
    const flags = `${world.root}/flags`;
    await agent.run(acts(limit("error_max_turns")), {
      ...ISOLATED,
      name: "long",
      max_turns: 3,
      max_budget_usd: 1,
    });
    await open("long");
    next(limit("error_max_budget_usd"));
    await offers("Continue with more turns*", "Dismiss", "Discard");
    await press("Continue with more turns");
    await reply("Continue with more turns", (turns) => `${turns}0`);
    await offers("Continue with a higher budget*", "Dismiss", "Discard");
    next({ shell: `cat /proc/$PPID/cmdline > ${flags}; ${steered.command}` }, { result: "Finished." });
    await press("Continue with a higher budget");
    await reply("Continue with a higher budget", (dollars) => `${dollars}2`);
    await until(steered.isReached);
    expect(world.read(flags).replaceAll("\0", " "))
      .to.match(/--max-turns.30/)
      .and.match(/--max-budget-usd.11\.99/);

    await button("Steer").waitFor();
    await message().fill("Use tabs.");
    await press("Steer");
    await shows("Accepted");
    steered.open();
    await row("long", group("Done")).waitFor();
    const turns = detail().locator(".turn");
    await shows("used up its turns", turns.nth(0));
    await shows("used up its budget", turns.nth(1));
    await shows("Use tabs.", turns.nth(2));
    const figures = (within) => within.locator(".figures").first().innerText();
    expect(await figures(detail())).to.equal(await figures(row("long")));
  });

  it("does not call work proved that is built on suspect work, and lands it only after that", async () => {
    const under = await work(REWRITE, { name: "under", verify: CHECK, prove: true });
    const verify = "! ls test/wants-top || ls top";
    await work("touch top test/wants-top", { name: "top", verify, prove: true, after: [under.task_id] });
    await shows("suspect", row("top"));
    await open("top");
    await shows("it builds on work whose pass is suspect");
    await shows("Verification: passed");
    // The log keeps what its own check found.
    const log = await page
      .getByRole("list", { name: "Log" })
      .filter({ hasText: "proof: proved" })
      .innerText();
    expect((await page.locator("main").innerText()).replace(log, "")).not.to.include("proved");

    await land({ branch: "night" });
    await shows("It can land once that has", row("top"));
    await open("under");
    await press("Accept it, and land it on night");
    await reply("Accept it, and land it on night");
    await shows("ready", row("top"));
    await open("top");
    await press("Land it on night");
    await until(() => world.sh("git ls-tree --name-only night top") === "top");
  });

  it("says that a hook refused work, and not the check", async () => {
    world.write(".git/hooks/pre-commit", "#!/bin/sh\n! ls debug\n", 0o755);
    await work("touch debug", { name: "debug" });
    await land({ branch: "night", verify: "true" });
    await open("debug");
    await shows("left it out: it is refused by a commit hook");
  });

  it("tells two projects of one name apart", async () => {
    await agent.run("here", { name: "here" });
    const other = await world.connect({ cwd: world.mkdir(`${world.root}/elsewhere/project`) });
    await other.run("there", { name: "there" });
    await shows("elsewhere/project", row("there"));
    await shows(`${world.root.split("/").at(-1)}/project`, row("here"));
  });
});
