// The two views, as the terminal shows them.
import type { SomeOfTask } from "../api/answers.js";
import type { Request, TaskView } from "../api/task-view.js";
import type { Reply } from "../api/tools/index.js";
import { stillFailing } from "../api/words.js";
import {
  allowanceText,
  checkLabel,
  checkNotes,
  costText,
  duration,
  escapeControls,
  proofLabel,
  proofLines,
  sizeText,
} from "../dashboard/format.js";
import { CONTINUE, factText } from "../system/fact.js";
import { plural, someOf } from "../system/text.js";
import { EXIT } from "./command.js";
import { cell, err, fitWidth, out, safe, statusColour, table, type Output } from "./terminal.js";
import { factInWords, fullCommand, shortCommands } from "./words.js";

export const exitCodeOf = (status: string): number =>
  status === "completed" ? EXIT.ok : status === "needs_input" ? EXIT.needsInput : EXIT.failed;

/** All that its turns ended with, since the report may be in an earlier one. */
export const wordsOf = ({ earlier_results = [], result }: TaskView): string =>
  [...earlier_results, result].filter(Boolean).join("\n\n");

export const activityOf = ({ task_id, activity, next }: SomeOfTask): string | undefined =>
  activity && factInWords({ cause: activity, next }, task_id);

/** By its label, a text or its lines. Empty ones are left out. */
type Fields = Record<string, string | undefined | (string | undefined)[]>;

/** A task's headline, then the given labels and texts, then those of its outcome. */
export function printSummary(
  task: SomeOfTask,
  output: Output,
  fields: Fields = {},
  status: string = task.status,
): void {
  const headline = [
    task.task_id,
    task.name && safe(task.name),
    output.paint(statusColour(status), status),
    task.time && duration(Object.values(task.time).reduce((sum, ms) => sum + ms)),
    (task.cost_usd !== undefined || task.unpriced) && costText(task.cost_usd, task.unpriced),
    safe(activityOf(task) ?? ""),
  ];
  output.line(headline.filter(Boolean).join("  "));
  for (const [label, lines] of Object.entries({ ...fields, ...outcomeFields(task) })) {
    const text = safe([lines].flat().filter(Boolean).join("\n"));
    if (text)
      output.line(output.paint("dim", label.padEnd(12)) + text.replaceAll("\n", `\n${" ".repeat(12)}`));
  }
}

function outcomeFields(task: SomeOfTask): Fields {
  const { error, note, goal, verification: check } = task;
  const landed = task.landed?.map(({ task_id, name, commit }) =>
    [commit?.slice(0, 10), name ?? task_id].filter(Boolean).join(" "),
  );
  const next = error?.next ?? (task.kind === "landing" ? undefined : CONTINUE.next);
  return {
    error: error && `${error.code}: ${factInWords({ ...error, next }, task.task_id)}`,
    caveats: task.caveats,
    note: note && factInWords(note, task.task_id),
    landed,
    held: task.held?.map((held) => `${held.name ?? held.task_id}: ${held.code}. ${factText(held)}`),
    "resumes at": task.resume_at,
    goal: goal && [goal.verdict, goal.reason].filter(Boolean).join(": "),
    verify: check && [
      // A landing's runs are of different trees, so they are no attempts.
      checkLabel(check) + (task.landed ? "" : ` after ${plural(check.attempts, "attempt")}`),
      ...checkNotes(check),
      ...(check.passed ? [] : [check.output, check.log && `The whole output: ${check.log}`]),
    ],
    proof: check && proofLines(check),
    time: Object.entries(task.time ?? {})
      .map(([name, ms]) => `${name.replace("_ms", "")} ${duration(ms)}`)
      .join(", "),
    changed: someOf(task.files_changed ?? [], 20),
    denied: task.permission_denials?.map(
      ({ tool, input, fix }) => `${tool}: ${input}${fix ? `\n  ${fix}` : ""}`,
    ),
    undelivered: task.undelivered,
    warning: task.warnings?.map((fact) => factInWords(fact, task.task_id)),
    unmerged:
      task.delivery &&
      fullCommand(task.status === "completed" ? task.delivery : { do: "diff" }, task.task_id),
  };
}

export function requestLines(id: string, request: Request): string[] {
  const command = `claude-orchestrator answer ${id} ${request.id}`;
  if (request.type === "permission")
    return [
      `It asks to use ${escapeControls(request.tool)}: ${escapeControls(JSON.stringify(request.input, null, 2))}`,
      `  ${command} --allow`,
      `  ${command} --deny --message "why"`,
    ];
  const questions = request.questions.map(({ question, options = [] }) =>
    safe(`It asks: ${question} (${options.map(({ label }) => label).join(" | ")})`),
  );
  return [...questions, `  ${command}${' --answer "…"'.repeat(questions.length)}`];
}

export function printReport(
  { tasks, cost_usd, allowance, omitted }: Reply<"get_report">["data"],
  withProject = false,
): void {
  for (const line of stillFailing(tasks)) out.line(safe(line), "yellow");
  const rows = tasks.map((task) => [
    task.task_id,
    out.paint(statusColour(task.state), task.state),
    fitWidth(cell(task.name), 30),
    proofLabel(task.proof ?? ""),
    sizeText(task),
    task.cost_usd === undefined && !task.unpriced ? "" : costText(task.cost_usd, task.unpriced),
    withProject ? safe(task.project) : "",
  ]);
  for (const [index, line] of table(rows).entries()) {
    const { why, caveats = [], next = [], task_id = "" } = tasks[index] ?? {};
    out.line(line);
    if (why) out.line(`    ${safe(why.label ? `${why.label}: ${why.text}` : why.text)}`);
    for (const caveat of caveats) out.line(`    caveat: ${safe(caveat)}`, "yellow");
    if (next.length > 0) out.line(`    next: ${safe(shortCommands(next, task_id) ?? "")}`, "dim");
  }
  const older = omitted ? `; --since shows ${omitted} older` : "";
  const isShort = tasks.some(({ unpriced }) => unpriced);
  const count = tasks.filter(({ kind }) => !kind).length;
  err.line(`${plural(count, "task")}, ${costText(cost_usd, isShort)}${older}`, "dim");
  if (allowance) err.line(`Your plan has ${safe(allowanceText(allowance))}.`, "dim");
}
