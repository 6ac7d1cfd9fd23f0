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
  world.sh("git config user.name user; git config user.email user@localhost");
  world.sh("git remote add origin git@example.com:shop.git");
  const agent = await world.connect();
  const { dates, totals, landing } = await playNight(agent, world, { branch: "night" });
  const command = "npm install --save-dev eslint";
  await agent.run(acts(asks("Bash", { command }), { hang: true }), { name: "lint", permission: "ask" });

  const server = world.start(["dashboard", "--no-open"]);
  const url = (await until(() => server.stdout)).trim();
  const page = await browser.newPage();
  const show = async (id, part) => {
    await page.goto("about:blank");
    await page.goto(`${url}#${id}`);
    await page.locator(part).first().waitFor();
    await page.locator('.request .primary[aria-disabled="false"]').waitFor({ state: "attached" });
    // The throw-away user's folders would mean nothing to a reader.
    await page.evaluate(
      (folders) => {
        const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
        for (let text; (text = texts.nextNode());)
          for (const [real, shown] of folders) text.data = text.data.replaceAll(real, shown);
      },
      [
        [world.userHome, "/home/user"],
        [world.root, "/home/user"],
      ],
    );
    await page.evaluate(() => (document.activeElement.blur(), scrollTo(0, 0)));
  };
  await page.setViewportSize({ width: 1400, height: 1010 });
  await show(landing, ".commits");
  await page.screenshot({ path: join(CHECKOUT, "docs", "dashboard.png") });

  const [more] = process.argv.slice(2);
  const views = {
    first: ["", ".row"],
    branch: [landing, ".commits"],
    held: [totals, ".patch"],
    markdown: [dates, ".markdown table"],
  };
  for (const width of more ? [380, 1280] : [])
    for (const colorScheme of ["light", "dark"]) {
      const take = (name) => page.screenshot({ path: join(more, `${name}-${width}-${colorScheme}.png`) });
      await page.setViewportSize({ width, height: 1500 });
      await page.emulateMedia({ colorScheme });
      for (const [name, view] of Object.entries(views)) await show(...view).then(() => take(name));
      await show(...views.held);
      await page.getByRole("button", { name: "Discard" }).click();
      await page.getByRole("dialog").waitFor();
      await take("dialog");
    }
} finally {
  await browser.close();
  await world.destroy();
}
