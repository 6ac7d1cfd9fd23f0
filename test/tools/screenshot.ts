// Takes docs/dashboard.png from tasks that the stand-in plays: tsx test/tools/screenshot.ts [folder for more views]
import { join } from "node:path";
import { launchBrowser } from "../support/browser.js";
import { acts } from "../support/each.js";
import { asks, NIGHT_FILES, playNight } from "../support/night.js";
import { build, CHECKOUT } from "../support/programs.js";
import { until } from "../support/until.js";
import { World } from "../support/world.js";

build();
const world = await World.create();
const browser = await launchBrowser();
try {
  world.useStandIn();
  world.repo(NIGHT_FILES);
  const agent = await world.connect();
  const { dates } = await playNight(agent, world);
  const command = "npm install --save-dev eslint";
  await agent.run(acts(asks("Bash", { command }), { hang: true }), { name: "lint", permission: "ask" });

  const server = world.start(["dashboard", "--no-open"]);
  const page = await browser.newPage({ viewport: { width: 1400, height: 1010 } });
  await page.goto(`${(await until(() => server.stdout)).trim()}#${dates}`);
  await page.locator(".files button", { hasText: "parse.js" }).click();
  await page.locator('.request .primary[aria-disabled="false"]').waitFor();
  await page.evaluate(
    () => (document.activeElement.blur(), document.querySelector("article").scrollTo(0, 0)),
  );
  await page.screenshot({ path: join(CHECKOUT, "docs", "dashboard.png") });

  const [more] = process.argv.slice(2);
  if (more) {
    await page.emulateMedia({ colorScheme: "dark" });
    await page.keyboard.press("Escape");
    await page.screenshot({ path: join(more, "dark.png"), fullPage: true });
    await page.setViewportSize({ width: 380, height: 900 });
    await page.screenshot({ path: join(more, "narrow.png"), fullPage: true });
  }
} finally {
  await browser.close();
  await world.destroy();
}
