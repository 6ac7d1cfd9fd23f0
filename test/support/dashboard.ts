import { expect } from "chai";
import { launchBrowser } from "./browser.js";
import { withWorld, world } from "./each.js";
import { until } from "./until.js";

export let page, server, url;

export const detail = () => page.getByRole("article");

/** Gives each test a dashboard and a page on it, and fails the test if the page has a fault. */
export function withDashboard(options = {}) {
  let browser, problems;
  before(async function () {
    this.timeout(900_000);
    browser = await launchBrowser();
  });
  after(() => browser?.close());
  afterEach(async () => {
    await page.context().close();
    expect(problems).to.eql([]);
  });
  withWorld({ ownDaemon: true, prepare: () => world.repo(), ...options });
  beforeEach(async () => {
    server = world.start(["dashboard", "--no-open"]);
    url = (await until(() => server.stdout)).trim();
    problems = [];
    // In another time zone than the daemon, and so for much of the day on another date.
    const timezoneId = new Date().getUTCHours() < 11 ? "Etc/GMT+12" : "Etc/GMT-14";
    page = await (await browser.newContext({ viewport: { width: 1300, height: 900 }, timezoneId })).newPage();
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (message) => /Content Security/.test(message.text()) && problems.push(message.text()));
    page.on("request", (sent) => sent.url().startsWith(url) || problems.push(`loaded ${sent.url()}`));
    await page.goto(url);
  });
}
