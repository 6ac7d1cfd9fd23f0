import { expect } from "chai";
import { launchBrowser } from "./browser.js";
import { withWorld, world } from "./each.js";
import { until } from "./until.js";

export let page, server, url;

export const detail = () => page.getByRole("article");
export const button = (name, within = page) => within.getByRole("button", { name, exact: true });
export const group = (name) => page.getByRole("region", { name, exact: true });
export const row = (name, within = page) =>
  within.locator(".row", { has: page.locator(".title").getByText(name, { exact: true }) });
export const shows = (text, within = detail()) => within.getByText(text).first().waitFor();
export const message = (within = page) => within.getByLabel("Message to the subagent");

/** Opens a task or a branch by its name. */
export async function open(name) {
  await row(name).first().click();
  await detail().getByRole("heading", { name, exact: true }).waitFor();
}

export async function press(name, within = page) {
  const target = button(name, within);
  await until(async () => (await target.getAttribute("aria-disabled")) !== "true");
  await target.press("Enter");
}

/** Presses a button of the page's dialog, after editing its field. Resolves to what the dialog said. */
export async function reply(name, edit = undefined) {
  const dialog = await page.getByRole("dialog").elementHandle();
  const text = await dialog.innerText();
  const field = page.getByRole("dialog").getByRole("textbox");
  if (edit) await field.fill(edit(await field.inputValue()));
  await button(name, page.getByRole("dialog")).press("Enter");
  await until(() => dialog.evaluate(({ isConnected }) => !isConnected));
  return text;
}

/** Waits until the open task has these buttons for acting on it, and no others. A primary one is marked with a star. */
export async function offers(...expected) {
  const labels = () =>
    detail()
      .getByRole("group", { name: "Actions" })
      .getByRole("button")
      .evaluateAll((all) => all.map((one) => one.textContent + (one.matches(".primary") ? "*" : "")));
  await until(async () => String(await labels()) === String(expected), 30_000).catch(() => undefined);
  expect(await labels()).to.eql(expected);
}

export async function expectNoJargon() {
  const text = await page.locator("body").innerText();
  expect(text).not.to.include("breaks_check");
  expect(text).not.to.match(/send_instruction|\w+_tasks?\b|get_\w+|undo_merge|verification\.|accept \[/);
}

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
    page.on("dialog", (own) => (problems.push(`the browser's own ${own.type()}`), own.dismiss()));
    page.on("request", (sent) => sent.url().startsWith(url) || problems.push(`loaded ${sent.url()}`));
    await page.goto(url);
  });
}
