import { expect } from "chai";
import { detail, page, withDashboard } from "../support/dashboard.js";
import { acts, world } from "../support/each.js";

describe("the dashboard, in Chromium", () => {
  withDashboard();

  it("copes with 1,000 tasks", async function () {
    this.timeout(600_000);
    const quick = world.write(
      `${world.root}/quick`,
      `#!/bin/sh\nread prompt\necho '{"type":"result","subtype":"success","result":"ok","total_cost_usd":0.01}'\n`,
      0o755,
    );
    const busy = await world.connect({
      env: { CLAUDE_ORCHESTRATOR_CLAUDE: quick },
      cwd: world.mkdir(`${world.root}/busy`),
    });
    for (let batch = 0; batch < 10; batch++)
      await busy.call("dispatch_parallel", {
        tasks: Array.from({ length: 100 }, (_, n) => ({ prompt: acts(), name: `job ${batch * 100 + n}.` })),
      });
    await page.getByText("0 running · 0 queued · 1000 in all").waitFor({ timeout: 300_000 });
    await page.getByText("1000 tasks · $10.00").waitFor();
    expect(await page.locator(".row").count()).to.equal(25);
    await page.getByRole("button", { name: "Show more" }).click();
    await page.locator(".row").nth(224).waitFor();
    await page.getByLabel("Filter tasks").fill("job 7.");
    await page.getByText("1 task · ").waitFor();
    await page.locator(".row").click();
    await detail().getByText("ok", { exact: true }).waitFor();
  });
});
