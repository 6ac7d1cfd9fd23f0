import { allowanceText, costText, sizeText } from "../client/format.js";
import type { Session } from "../client/session.js";
import { shellWord } from "../task/text.js";
import { plural } from "../task/wording.js";
import type { Answers } from "../wire/answers.js";
import { err, fitWidth, out, safe, table } from "./terminal.js";

type Report = Answers["get_report"];

export async function wholeReport(session: Session, query: Record<string, unknown>): Promise<Report> {
  const report = await session.call("get_report", query);
  for (let offset = report.next_offset; offset !== undefined;) {
    const page = await session.call("get_report", { ...query, offset });
    report.tasks.push(...page.tasks);
    offset = page.next_offset;
  }
  return { ...report, next_offset: undefined };
}

const COLOURS = {
  needs_input: "yellow",
  failed: "red",
  look: "yellow",
  ready: "green",
  landed: "green",
  working: "cyan",
  waiting: "dim",
  done: "dim",
} as const;

/** The report's calls, as a person types them. */
const asCommand = (next: string, id: string): string =>
  next
    .replace("get_task_status, then answer_task", `answer ${id}`)
    .replace(/`claude-orchestrator resume` in a terminal.*/, "resume")
    .replace("send_instruction", `send ${id} "…"`)
    .replace("get_task_result", `show ${id}`)
    .replace("get_task_diff", `diff ${id}`)
    .replace("verify_task", `verify ${id}`)
    .replace("wait_for_tasks", `wait ${id}`)
    .replace(/land_tasks( with task_ids \["\w+"\])?/, (_all, named) => (named ? `land ${id}` : "land"))
    .replace(', accept ["suspect"]', " --accept suspect")
    .replace(', on_failure "fix"', " --on-failure fix")
    .replace(
      /, branch ("(?:[^"\\]|\\.)*")/,
      (_all, name: string) => ` --branch ${shellWord(JSON.parse(name) as string)}`,
    );

export function printReport({ tasks, cost_usd, allowance, omitted }: Report): void {
  const rows = tasks.map((task) => [
    task.task_id,
    out.paint(COLOURS[task.state], task.state),
    fitWidth(safe(task.name ?? "–").replace(/\s/g, " "), 30),
    task.proof ?? "",
    sizeText(task),
    task.cost_usd === undefined && !task.unpriced ? "" : costText(task.cost_usd, task.unpriced),
    safe(task.project ?? ""),
  ]);
  for (const [index, line] of table(rows).entries()) {
    const { why, next, task_id = "" } = tasks[index] ?? {};
    out.line(line);
    if (why) out.line(`    ${safe(why)}`);
    if (next) out.line(`    next: ${safe(asCommand(next, task_id))}`, "dim");
  }
  const older = omitted ? `; --since shows ${omitted} older` : "";
  const cost = costText(
    cost_usd,
    tasks.some(({ unpriced }) => unpriced),
  );
  err.line(`${plural(tasks.length, "conversation")}, ${cost}${older}`, "dim");
  if (allowance) err.line(`Your plan has ${safe(allowanceText(allowance))}.`, "dim");
}
