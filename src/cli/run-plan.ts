import { resolve } from "node:path";
import { lastValueFrom, map, takeWhile, tap } from "rxjs";
import type { Json } from "../agent/json.js";
import type { ConversationView } from "../api/conversation-view.js";
import type { Preview, WorkPlace } from "../api/start/preview.js";
import { reportRow, stillFailing } from "../api/words.js";
import { retryOnDisconnect, type Session } from "../daemon/client/session.js";
import { billingText, hasEnded } from "../dashboard/format.js";
import { oneLine } from "../system/text.js";
import { addUsd } from "../task/spend.js";
import { inReportOrder } from "../task/status.js";
import { EXIT } from "./command.js";
import { detachOnInterrupt, printStarted, type FollowFlags } from "./follow.js";
import { readPlan, withoutTwins } from "./plan-file.js";
import { printReport, printSummary } from "./print-task.js";
import { projectFileHere } from "./project.js";
import { cell, err, fitWidth, out, printJson, safe, statusColour, table } from "./terminal.js";

export interface PlanFlags extends FollowFlags {
  branch?: string;
  dryRun?: boolean;
}

const WHY_SKIPPED: Record<WorkPlace, string> = {
  branch: "it is on the branch already",
  base: "you have merged it already",
  under_way: "it is under way already",
  unlanded: "its work is written, and has yet to land: see the report",
};

const end = (reason: string, code: number): number => (err.line(reason), code);

/** Reads a plan, shows it, and runs it. `options` go over the plan's defaults. Returns the exit code. */
export async function runPlan(
  session: Session,
  file: string,
  options: Json,
  flags: PlanFlags,
): Promise<number> {
  const { json, dryRun } = flags;
  const { plan, backlog } = await readPlan(file, options, flags.branch);
  if (backlog?.length === 0) return end(safe(`Every task in ${file} is ticked.`), EXIT.ok);
  const asked = { plan, file: resolve(file) };
  let preview = await session.ask("preview", asked);
  const isUnchecked = [preview, ...preview.tasks].every(({ checks }) => checks.length === 0);
  const canAsk = process.stdin.isTTY && file !== "-" && !json && !dryRun;
  if (canAsk && isUnchecked && preview.landing && !projectFileHere()) {
    err.line("This project is not set up, so nothing would check the work.");
    const outcome = await (await import("./init/set-up.js")).setUp();
    if (outcome === "faulty") return end("No task was started. Mend that, and run this again.", EXIT.failed);
    preview = await session.ask("preview", asked);
  }

  if (dryRun && json) printJson(preview);
  else if (!json) (dryRun ? out : err).lines(describe(preview, backlog !== undefined));
  if (dryRun) return EXIT.ok;
  const tasks = backlog && withoutTwins(backlog, preview);
  if (tasks?.length === 0)
    return end("Nothing is left to start. `claude-orchestrator report` shows where things stand.", EXIT.ok);
  // An earlier try would otherwise stay in the report and the pull request, as work that is missing.
  for (const { replaces } of backlog ? preview.tasks : [])
    for (const task_id of replaces) await session.ask("dismiss", { task_id });
  return dispatchAndFollow(session, tasks ? { ...plan, tasks } : plan, flags);
}

function describe({ tasks, landing, checks, billing, note }: Preview, skipsTwins: boolean): string[] {
  const rows = tasks.map(({ name, title, after, checks: own, twin, isReworded }, at) => {
    const remarks =
      skipsTwins && twin
        ? [`skipped, since ${WHY_SKIPPED[twin.place]}`]
        : [
            skipsTwins && isReworded && "runs again, since its words have changed",
            after.length > 0 && `after ${after.join(", ")}`,
            own.length > 0 && `also checked by ${own.join("; ")}`,
          ];
    const cells = [`${at + 1}.`, name ?? "", oneLine(title, 60), remarks.filter(Boolean).join("; ")];
    return cells.map(cell);
  });
  const { branch, base } = landing ?? {};
  const lines = [
    landing &&
      (branch === undefined ? "Lands in your files." : `Lands on the branch ${branch}, from ${base}.`),
    checks.length > 0
      ? `Checked by: ${checks.join("; ")}`
      : landing && "No check is shared by all tasks. `claude-orchestrator init` finds the project's.",
    note,
    billing && billingText(billing),
  ];
  return [...table(rows), ...lines.flatMap((line) => (line ? safe(line) : []))];
}

async function dispatchAndFollow(session: Session, plan: Json, { json, detach }: PlanFlags): Promise<number> {
  const { data: started, answer } = await session.call("dispatch_parallel", plan);
  const ids = [...started.tasks, ...(started.landing ? [started.landing] : [])].map(({ task_id }) => task_id);
  if (detach) return printStarted(ids, json && answer);
  detachOnInterrupt('the plan goes on. "claude-orchestrator report" shows how it went.');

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
  const landing = started.landing && tasks.at(-1);
  // The report has said all of a landing that went well, and only the start of why one did not.
  if (landing && landing.status !== "completed" && !json) {
    const { task_id } = landing;
    const { data } = await retryOnDisconnect(() => session.call("get_task_result", { task_id }));
    printSummary(data, out, {}, statusOf(landing));
  }
  const deciding = started.landing ? tasks.slice(-1) : tasks;
  return deciding.every(({ status }) => status === "completed") ? EXIT.ok : EXIT.failed;
}

/** A landing that held work has the status `failed`, but if other work landed, the report calls it `partial`. */
const statusOf = ({ state, status }: ConversationView): string =>
  state === "partial" && status === "failed" ? state : status;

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
  // A landing goes back to the queue between its rounds, which a log need not tell.
  const lines = tasks
    .filter(({ kind, status }) => isLive || !kind || hasEnded(status))
    .map((row) => {
      const [{ task_id: id, name, tasks: members }, status] = [row, statusOf(row)];
      const { activity = "", error_code } = members.at(-1) ?? {};
      const detail =
        status === "needs_input"
          ? `${activity}: claude-orchestrator answer ${id}`
          : (error_code ?? (isLive ? activity : ""));
      const text = fitWidth(cell(`${fitWidth(name, 30)}  ${detail}`), Math.max(10, err.width - 24));
      return `${id}  ${err.paint(statusColour(status), status.padEnd(12))}${text}`.trimEnd();
    });
  if (isLive && shown.length > 0) process.stderr.write(`\x1b[${shown.length}A\x1b[J`);
  err.lines(isLive ? lines : lines.filter((line) => !shown.includes(line)));
  return lines;
}
