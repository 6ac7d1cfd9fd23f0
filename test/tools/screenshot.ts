// Takes docs/dashboard.png from real tasks and the scripted model: tsx test/tools/screenshot.ts [folder for more views]
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { FILES, TASKS } from "../demo/scratch-repo.js";
import { launchBrowser } from "../support/browser.js";
import { bash, gate } from "../support/model.js";
import { CHECKOUT } from "../support/programs.js";
import { until } from "../support/until.js";
import { World } from "../support/world.js";

const world = await World.create();
const browser = await launchBrowser();
try {
  world.repo(FILES);
  const agent = await world.connect();
  // The padding keeps the script's tag out of the summary.
  const scripted = (prompt, steps) => `${prompt.padEnd(200)}${world.model.script(steps)}`;
  const slowly = (steps) => steps.map((step) => () => sleep(600).then(() => step));
  const requests = TASKS.map(({ steps, prompt, ...options }) => ({
    ...options,
    prompt: scripted(prompt, slowly(steps)),
    isolation: "worktree",
  }));
  const { tasks } = await agent.call("dispatch_parallel", { tasks: requests });
  await agent.wait(tasks[3].task_id);
  for (const { task_id } of tasks.slice(0, 2)) await agent.call("merge_task", { task_id });
  const pause = gate();
  await agent.start(scripted("Review src/ for rounding errors.", [bash("git log --oneline"), pause]), {
    name: "review",
    permission: "read_only",
  });
  await agent.run(scripted("Add a linter and fix what it finds.", [bash("npm install --save-dev eslint")]), {
    name: "lint",
    permission: "ask",
  });
  await pause.reached;

  const server = world.start(["dashboard", "--no-open"]);
  const page = await browser.newPage({ viewport: { width: 1360, height: 745 } });
  await page.goto(`${(await until(() => server.stdout)).trim()}#${tasks[2].task_id}`);
  await page.locator(".patch").waitFor();
  await page.evaluate(() => document.activeElement.blur());
  await page.screenshot({ path: join(CHECKOUT, "docs", "dashboard.png") });

  const [more] = process.argv.slice(2);
  if (more) {
    await page.emulateMedia({ colorScheme: "dark" });
    await page.setViewportSize({ width: 380, height: 1100 });
    await page.screenshot({ path: join(more, "narrow-task.png") });
    await page.keyboard.press("Escape");
    await page.getByRole("region", { name: "Timeline" }).waitFor();
    await page.screenshot({ path: join(more, "narrow-list.png") });
  }
} finally {
  await browser.close();
  await world.destroy();
}
