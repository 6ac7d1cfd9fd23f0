import { expect } from "chai";
import { detail, page, withDashboard } from "../support/dashboard.js";
import { acts, agent, world } from "../support/each.js";
import { doing, proving } from "../support/proving.js";

const TESTS = Array.from({ length: 12 }, (_, at) => `test/${String(at).padStart(2, "0")}`);

describe("the dashboard shows facts as they are", () => {
  const files = Object.fromEntries(["code.txt", ...TESTS].map((path) => [path, "1\n"]));
  withDashboard({ standIn: true, prepare: () => world.repo(files) });
  const open = ({ task_id }) => page.locator(`[data-task="${task_id}"]`).last().click();

  it("keeps every sentence of a subagent's report", async () => {
    const report = "Do not merge yet: 3 tests fail, pass rate is 80%. I updated the README.";
    for (const result of [report, `CANNOT FINISH: ${report}`]) {
      const task = await agent.run(acts({ result }));
      await page.locator(`.row[data-task="${task.task_id}"]`).getByText(report).waitFor();
    }
  });

  it("sets Markdown so that it can be read in a narrow pane", async () => {
    const cells = ["internationalization", "1234567.89", ...Array(6).fill("some longer words")];
    const result = [
      "# One\n## Two\n### Three",
      "Fish &amp; chips &copy; &lt;b&gt; `&amp;` [the docs][docs]",
      [cells, cells.map(() => "-"), cells].map((line) => `|${line.join("|")}|`).join("\n"),
      `\`\`\`\n${"code\n".repeat(60)}\`\`\``,
      "[docs]: https://example.com/docs",
    ].join("\n\n");
    await page.setViewportSize({ width: 380, height: 700 });
    await open(await agent.run(acts({ result })));
    const text = detail().locator(".markdown");
    await text.waitFor();
    expect(await text.locator("p").allInnerTexts()).to.eql(["Fish & chips © <b> &amp; the docs"]);
    expect(await text.innerText()).not.to.include("example.com");
    const sizes = await text
      .getByRole("heading")
      .evaluateAll((all) => all.map((one) => parseFloat(getComputedStyle(one).fontSize)));
    expect(sizes[0]).to.be.above(sizes[1]);
    expect(sizes[1]).to.be.above(sizes[2]);
    const lines = await text.locator("td").evaluateAll((all) =>
      all.map((cell) => {
        const range = new Range();
        range.selectNodeContents(cell);
        return range.getClientRects().length;
      }),
    );
    expect(lines.slice(0, 2)).to.eql([1, 1]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth)).to.equal(0);
    await text.locator(".table").focus();
    await page.keyboard.press("Tab");
    expect(await text.locator(":focus").count()).to.equal(0);
  });

  it("keeps a failed command's own advice", async () => {
    const advice = "Fix the conflict, or pass --legacy-peer-deps";
    world.write(`${world.env.TMPDIR}/advice`, advice);
    await open(await agent.run("never sent", { isolation: "worktree", setup: "cat $TMPDIR/advice; false" }));
    await detail().getByText(advice).first().waitFor();
  });

  it("marks every suspect file, however many there are", async () => {
    const verify = "for file in test/*; do cmp code.txt $file || exit 1; done";
    await open(
      await agent.run(doing("for file in code.txt test/*; do echo 2 > $file; done"), proving({ verify })),
    );
    const marked = detail()
      .locator("li", { hasText: /test\/\d\d/ })
      .filter({ has: page.getByText("suspect", { exact: true }) });
    await marked.last().waitFor();
    expect(await marked.count()).to.equal(TESTS.length);
  });
});
