import { createReadStream } from "node:fs";
import { lastValueFrom, map, takeWhile, tap } from "rxjs";
import { asObject, isObject } from "../agent/json.js";
import type { ConversationView } from "../api/conversation-view.js";
import { reportRow, stillFailing } from "../api/words.js";
import { retryOnDisconnect, type Session } from "../daemon/client/session.js";
import { parseJsonc } from "../daemon/settings/jsonc.js";
import { billingText } from "../dashboard/format.js";
import { messageOf, Refusal } from "../system/failure.js";
import { addUsd } from "../task/spend.js";
import { inReportOrder } from "../task/status.js";
import { EXIT, readText, type JsonFlag } from "./command.js";
import { printReport, printSummary } from "./print-task.js";
import { err, fitWidth, out, printJson, safe, statusColour } from "./terminal.js";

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
  const { data: started, answer } = await session.call("dispatch_parallel", { ...plan, defaults });
  const ids = [...started.tasks, ...(started.landing ? [started.landing] : [])].map(({ task_id }) => task_id);
  if (started.billing && !json) err.line(billingText(started.billing));
  if ("note" in started && typeof started.note === "string" && !json) err.line(safe(started.note));
  if (detach) {
    if (json) printJson(answer);
    else out.lines(ids);
    return EXIT.ok;
  }
  process.once("SIGINT", () => {
    err.line('\nDetached; the plan goes on. "claude-orchestrator report" shows how it went.');
    process.exit(EXIT.detached);
  });

  const tasks = await followPlan(session, ids);
  const cost_usd = tasks.reduce((sum, { cost_usd = 0 }) => addUsd(sum, cost_usd), 0);
  const report = { tasks: tasks.toSorted(inReportOrder), cost_usd, allowance: undefined, omitted: undefined };
  const lines = stillFailing(tasks);
  if (json)
    printJson({
      still_failing: lines.length > 0 ? lines : undefined,
      ...report,
      tasks: report.tasks.map((row) => reportRow(row)),
    });
  else printReport(report);
  if (started.landing && !json) {
    const task_id = started.landing.task_id;
    printSummary((await retryOnDisconnect(() => session.call("get_task_result", { task_id }))).data, out);
  }
  const deciding = started.landing ? tasks.slice(-1) : tasks;
  return deciding.every(({ status }) => status === "completed") ? EXIT.ok : EXIT.failed;
}

/** Shows a line for each conversation until none can go on, and returns them as they are then. */
function followPlan(session: Session, ids: string[]): Promise<ConversationView[]> {
  let shown: string[] = [];
  const goesOn = ({ state, status }: ConversationView): boolean =>
    ["working", "waiting", "needs_input"].includes(state) && status !== "blocked";
  return lastValueFrom(
    session.overview$.pipe(
      map(({ rows }) => ids.flatMap((id) => rows.find(({ conversation }) => conversation === id) ?? [])),
      takeWhile((rows) => rows.some(goesOn), true),
      tap((rows) => (shown = show(rows, shown))),
    ),
  );
}

/** A terminal gets its lines drawn again. A log gets one for each change of status. */
function show(tasks: ConversationView[], shown: string[]): string[] {
  const isLive = process.stderr.isTTY && tasks.length < (process.stderr.rows || 24);
  const lines = tasks.map(({ task_id: id, name, status, tasks: members }) => {
    const { activity = "", error_code } = members.at(-1) ?? {};
    const detail =
      status === "needs_input"
        ? `${activity}: claude-orchestrator answer ${id}`
        : (error_code ?? (isLive ? activity : ""));
    const text = fitWidth(
      safe(`${fitWidth(name, 30)}  ${detail}`).replace(/\s/g, " "),
      Math.max(10, err.width - 24),
    );
    return `${id}  ${err.paint(statusColour(status), status.padEnd(12))}${text}`.trimEnd();
  });
  if (isLive && shown.length > 0) process.stderr.write(`\x1b[${shown.length}A\x1b[J`);
  err.lines(isLive ? lines : lines.filter((line) => !shown.includes(line)));
  return lines;
}
