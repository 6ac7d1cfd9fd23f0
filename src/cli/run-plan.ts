import { createReadStream } from "node:fs";
import { firstValueFrom, timer } from "rxjs";
import { asObject, isObject } from "../claude/json.js";
import { billingText } from "../client/format.js";
import { retryOnDisconnect, type Session } from "../client/session.js";
import { parseJsonc } from "../settings/jsonc.js";
import { messageOf, Refusal } from "../task/failure.js";
import { addUsd } from "../task/spend.js";
import { OVERVIEW_URI, type Overview, type OverviewTask } from "../wire/resources.js";
import { readText, EXIT, type JsonFlag } from "./command.js";
import { printReport, wholeReport } from "./print-report.js";
import { printSummary, wholeResult } from "./report.js";
import { err, fitWidth, out, printJson, safe, statusColour } from "./terminal.js";

const REFRESH_MS = 200;

async function readPlan(file: string): Promise<Record<string, unknown>> {
  try {
    const plan = parseJsonc(await readText(file === "-" ? process.stdin : createReadStream(file), "file"));
    if (isObject(plan)) return plan;
    throw new Error('it must be an object such as {"tasks": [{"prompt": "…"}]}');
  } catch (error) {
    throw new Refusal(
      "invalid_argument",
      `The plan ${file} cannot be used: ${messageOf(error).replace(/\.$/, "")}.`,
    );
  }
}

/** Dispatches a plan, follows it to its end and prints its report. `options` go over the plan's defaults. Returns the exit code. */
export async function runPlan(
  session: Session,
  file: string,
  options: Record<string, unknown>,
  { json, detach }: JsonFlag & { detach?: boolean },
): Promise<number> {
  const plan = await readPlan(file);
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  const defaults =
    given.length > 0 ? { ...asObject(plan["defaults"]), ...Object.fromEntries(given) } : plan["defaults"];
  const started = await session.call("dispatch_parallel", { ...plan, defaults });
  const ids = [...started.tasks, ...(started.landing ? [started.landing] : [])].map(({ task_id }) => task_id);
  if (started.billing && !json) err.line(billingText(started.billing));
  if (detach) {
    if (json) printJson(started);
    else out.lines(ids);
    return EXIT.ok;
  }
  process.once("SIGINT", () => {
    err.line('\nDetached; the plan goes on. "claude-orchestrator report" shows how it went.');
    process.exit(EXIT.detached);
  });

  const newest = await followPlan(session, ids);
  const since = new Date(Math.min(...newest.map(({ createdAt }) => createdAt))).toISOString();
  const whole = await retryOnDisconnect(() => wholeReport(session, { since }));
  const tasks = whole.tasks.filter(({ task_id }) => newest.some(({ id }) => id === task_id));
  const report = { tasks, cost_usd: tasks.reduce((sum, { cost_usd = 0 }) => addUsd(sum, cost_usd), 0) };
  if (json) printJson(report);
  else printReport(report);
  if (started.landing && !json) printSummary(await wholeResult(session, started.landing.task_id), out);
  const deciding = started.landing ? newest.slice(-1) : newest;
  return deciding.every(({ status }) => status === "completed") ? EXIT.ok : EXIT.failed;
}

/** Shows a line for each conversation until none can go on. Returns their newest tasks. */
async function followPlan(session: Session, ids: string[]): Promise<OverviewTask[]> {
  await session.subscribe(OVERVIEW_URI);
  let shown: string[] = [];
  for (;;) {
    const update = firstValueFrom(session.updated$);
    const { tasks } = JSON.parse(await session.read(OVERVIEW_URI)) as Overview;
    const newest = ids.flatMap((id) => tasks.findLast(({ conversation }) => conversation === id) ?? []);
    shown = show(newest, shown);
    if (newest.every(({ endedAt, status }) => endedAt !== undefined || status === "blocked")) return newest;
    await Promise.all([update, firstValueFrom(timer(REFRESH_MS))]);
  }
}

/** A terminal gets its lines drawn again. A log gets one for each change of status. */
function show(tasks: OverviewTask[], shown: string[]): string[] {
  const isLive = process.stderr.isTTY && tasks.length < (process.stderr.rows || 24);
  const lines = tasks.map(({ id, name, summary, status, activity = "", errorCode }) => {
    const detail =
      status === "needs_input"
        ? `${activity}: claude-orchestrator answer ${id}`
        : (errorCode ?? (isLive ? activity : ""));
    const text = fitWidth(
      safe(`${fitWidth(name ?? summary, 30)}  ${detail}`).replace(/\s/g, " "),
      Math.max(10, err.width - 24),
    );
    return `${id}  ${err.paint(statusColour(status), status.padEnd(12))}${text}`.trimEnd();
  });
  if (isLive && shown.length > 0) process.stderr.write(`\x1b[${shown.length}A\x1b[J`);
  err.lines(isLive ? lines : lines.filter((line) => !shown.includes(line)));
  return lines;
}
