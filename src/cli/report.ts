import { costText, duration, escapeControls, PROOFS } from "../client/format.js";
import { withSpilled, type Session } from "../client/session.js";
import { plural, someOf } from "../task/wording.js";
import type { Answers, Request, TaskResult } from "../wire/answers.js";
import { EXIT, type JsonFlag } from "./command.js";
import { out, printJson, safe, statusColour, type Output } from "./terminal.js";

export const exitCodeOf = (status: string): number =>
  status === "completed" ? EXIT.ok : status === "needs_input" ? EXIT.needsInput : EXIT.failed;

/** All that its turns ended with, since the report may be in an earlier one. */
export const wordsOf = ({ earlier_results = [], result }: TaskResult): string =>
  [...earlier_results, result].filter(Boolean).join("\n\n");

/** A result with all pages of its text. */
export async function wholeResult(session: Session, id: string): Promise<TaskResult> {
  const first = withSpilled(await session.call("get_task_result", { task_id: id }));
  let { result, next_offset: offset } = first;
  while (offset !== undefined) {
    const page = await session.call("get_task_result", { task_id: first.task_id, offset });
    result = (result ?? "") + (page.result ?? "");
    offset = page.next_offset;
  }
  return { ...first, result, next_offset: undefined };
}

export function printBrief(task: Answers["stop_task"], { json }: JsonFlag): void {
  if (json) return printJson(task);
  out.line(
    [
      task.task_id,
      out.paint(statusColour(task.status ?? ""), task.status ?? ""),
      task.removed && "removed",
      task.note && safe(task.note),
    ]
      .filter(Boolean)
      .join("  "),
  );
}

/** A task's headline, then the given labels and texts, then those of its outcome. */
export function printSummary(task: TaskResult, output: Output, fields: [string, string][] = []): void {
  const headline = [
    task.task_id,
    task.name && safe(task.name),
    output.paint(statusColour(task.status), task.status),
    task.time && duration(Object.values(task.time).reduce((sum, ms) => sum + ms)),
    (task.cost_usd !== undefined || task.unpriced) && costText(task.cost_usd, task.unpriced),
    task.activity && safe(task.activity),
  ];
  output.line(headline.filter(Boolean).join("  "));
  for (const [label, text] of [...fields, ...outcomeFields(task)])
    output.line(output.paint("dim", label.padEnd(12)) + safe(text).replaceAll("\n", `\n${" ".repeat(12)}`));
}

function outcomeFields(task: TaskResult): [string, string][] {
  const { error, goal, verification: check } = task;
  const found: [string, string | false | undefined][] = [
    ["error", error && `${error.code}: ${error.message}`],
    ["note", task.note],
    [
      "landed",
      task.landed
        ?.map(({ task_id, name, commit }) =>
          [commit?.slice(0, 10), name ?? task_id].filter(Boolean).join(" "),
        )
        .join("\n"),
    ],
    [
      "held",
      task.held
        ?.map(({ task_id, name, reason, detail }) => `${name ?? task_id}: ${reason}. ${detail}`)
        .join("\n"),
    ],
    ["resumes at", task.resume_at],
    ["goal", goal && [goal.verdict, goal.reason].filter(Boolean).join(": ")],
    [
      "verify",
      check &&
        [
          `${check.passed ? "passed" : "failed"} after ${plural(check.attempts, "attempt")}`,
          check.flaky && ", but is flaky: it had failed on the same files",
          check.stale && ", but is stale: the files were edited since",
          !check.passed && `\n${check.output}${check.log ? `\nThe whole output: ${check.log}` : ""}`,
        ]
          .filter(Boolean)
          .join(""),
    ],
    [
      "proof",
      check?.proof &&
        [
          `${check.proof}: ${PROOFS[check.proof]}`,
          ...(check.findings ?? []).map(({ detail }) => detail),
        ].join("\n"),
    ],
    [
      "time",
      task.time &&
        Object.entries(task.time)
          .map(([name, ms]) => `${name.replace("_ms", "")} ${duration(ms)}`)
          .join(", "),
    ],
    ["changed", task.files_changed && someOf(task.files_changed, 20)],
    [
      "denied",
      task.permission_denials
        ?.map(({ tool, input, fix }) => `${tool}: ${input}${fix ? `\n  ${fix}` : ""}`)
        .join("\n"),
    ],
    ["undelivered", task.undelivered?.join("\n")],
    ["warning", task.warnings?.join("\n")],
    [
      "unmerged",
      task.unmerged &&
        `claude-orchestrator ${task.status === "completed" ? "merge" : "diff"} ${task.task_id}`,
    ],
  ];
  return found.flatMap(([label, text]): [string, string][] => (text ? [[label, text]] : []));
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
