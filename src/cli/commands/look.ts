// The commands that only look at tasks.
import { Option } from "commander";
import { lastValueFrom, tap } from "rxjs";
import { promptUri } from "../../api/protocol.js";
import type { TaskView } from "../../api/task-view.js";
import type { Reply } from "../../api/tools/index.js";
import { retryOnDisconnect, type Session } from "../../daemon/client/session.js";
import { ago, allowanceText, costText, dollars, hasEnded } from "../../dashboard/format.js";
import { Refusal } from "../../system/failure.js";
import { plural } from "../../system/text.js";
import { EXIT, numberLike, type CliCommand, type JsonFlag } from "../command.js";
import { logPages } from "../follow.js";
import { exitCodeOf, printReport, printSummary, requestLines, wordsOf } from "../print-task.js";
import { cell, err, fitWidth, out, printJson, safe, statusColour, table } from "../terminal.js";
import { toolCommand } from "../tool-command.js";

const cellsOf = (task: TaskView, withProject: boolean): string[] => [
  task.task_id,
  out.paint(
    statusColour(task.status),
    [task.status, task.error_code && `(${task.error_code})`, task.unmerged && "unmerged"]
      .filter(Boolean)
      .join(" "),
  ),
  fitWidth(cell(task.name ?? "–"), 24),
  ago(Date.now() - task.times.createdAt),
  costText(task.cost_usd, task.unpriced),
  ...(withProject ? [cell(task.project)] : []),
  cell(task.summary),
];

export const list = (program: CliCommand): unknown =>
  toolCommand(program, {
    tool: "list_tasks",
    usage: "list",
    summary: "list this project's tasks, newest first",
    examples: ["list", "list --all --status running", "stop $(claude-orchestrator list -q --status queued)"],
    print(
      { tasks, total, cost_usd, unpriced, warnings = [] },
      { all = false, quiet }: { all?: boolean; quiet?: boolean },
    ) {
      err.lines(warnings.map(safe), "yellow");
      if (quiet) return out.lines(tasks.map(({ task_id }) => task_id));
      if (tasks.length === 0)
        return err.line(`No tasks${all ? "" : " in this project; --all shows every project's"}.`);
      const header = ["ID", "STATUS", "NAME", "CREATED", "COST", ...(all ? ["PROJECT"] : []), "SUMMARY"];
      table([header, ...tasks.map((task) => cellsOf(task, all))]).forEach((line, index) =>
        out.line(line, index === 0 ? "dim" : undefined),
      );
      err.line(
        `${plural(total, "task")}, ${dollars(cost_usd)}${unpriced ? `, ${unpriced} unpriced` : ""}`,
        "dim",
      );
    },
  })
    .alias("ls")
    .option("-q, --quiet", "print only ids");

interface ReportFlags extends JsonFlag {
  all?: boolean;
  markdown?: boolean;
  branch?: string;
}

async function printBranch(session: Session, { markdown, branch, json }: ReportFlags): Promise<void> {
  if (!markdown) throw new Refusal("invalid_argument", "--branch goes with --markdown.");
  const review = await session.ask("branch", { branch });
  if (json) return printJson(review);
  out.line(safe(review.markdown));
  // In a pipe, that very line is what runs.
  if (process.stdout.isTTY && review.checked && review.push) err.line(`\nnext: ${safe(review.push)}`, "dim");
}

export const report = (program: CliCommand): unknown =>
  toolCommand(program, {
    tool: "get_report",
    usage: "report",
    summary: "what has happened, a row for each conversation, with what needs you first",
    examples: ["report", "report --since 12h --all", "report --markdown --branch night"],
    instead: (flags: ReportFlags) =>
      flags.markdown || flags.branch !== undefined ? (session) => printBranch(session, flags) : undefined,
    print: (data, { all }) => printReport(data, all),
  })
    .addOption(
      new Option("--markdown", "print the text of a pull request").conflicts(["since", "all", "offset"]),
    )
    .option("-b, --branch <name>", "with --markdown: which branch, if there are several");

export function show(program: CliCommand): void {
  program
    .subcommand("show <task>", "show a task's status and, once it has ended, its result", [
      "show t3f2",
      "show t3f2 --json",
    ])
    .option("--offset <n>", "with --json: an earlier next_offset")
    .jsonOption()
    .sessionAction(async (session, task_id: string, { json, offset }: JsonFlag & { offset?: string }) => {
      const { data: task, answer } = await session.call("get_task_result", { task_id, offset });
      const prompt = await session.read(promptUri(task.task_id));
      if (json)
        return printJson({
          ...(await session.call("get_task_status", { task_id })).answer,
          ...answer,
          prompt,
        });
      printSummary(task, out, {
        prompt,
        directory: task.working_directory,
        branch: task.branch,
        permission: task.permission,
        billing: task.billing,
        allowance: task.allowance && allowanceText(task.allowance),
        session: task.session_id,
        continues: task.resumed_from,
        "goes on in": task.continued_by,
      });
      if (task.request) out.line(`\n${requestLines(task.task_id, task.request).join("\n")}`);
      if (wordsOf(task)) out.line(`\n${safe(wordsOf(task))}`);
    });
}

interface LogFlags extends JsonFlag {
  follow?: boolean;
  tail?: number;
}

export function logs(program: CliCommand): void {
  program
    .subcommand("logs <task>", "print a task's progress lines", ["logs t3f2", "logs -f --tail 10 t3f2"])
    .option("-f, --follow", "keep printing until the task ends")
    .option("-n, --tail <n>", "begin this many lines from the end", numberLike(/^\d+$/, "a whole number"))
    .jsonOption()
    .sessionAction(async (session, task_id: string, { follow, tail, json }: LogFlags) => {
      const from =
        tail === undefined ? 0 : (await session.call("get_task_status", { task_id })).data.logCount - tail;
      const print = ({ answer }: Reply<"get_task_status">): void => {
        if (!json) out.lines((answer.logs ?? []).map(safe));
        else if (!follow || answer.logs?.length || hasEnded(answer.status)) printJson(answer);
      };
      const isDone = ({ status }: TaskView): boolean => !follow || hasEnded(status);
      const page$ = logPages(session, task_id, isDone, Math.max(0, from));
      await lastValueFrom(page$.pipe(tap(print)));
    });
}

interface WaitFlags extends JsonFlag {
  any?: boolean;
  timeout?: number;
}

export function wait(program: CliCommand): void {
  program
    .subcommand("wait [tasks...]", "wait for tasks to end; by default this project's", [
      "wait",
      "wait t3f2 t9a1 --any",
      "wait t3f2 --timeout 600 && echo done",
    ])
    .option("--any", "return when the first has ended")
    .option(
      "--timeout <seconds>",
      "give up after this long",
      numberLike(/^\d+(\.\d+)?$/, "a number of seconds"),
    )
    .jsonOption()
    .sessionAction(async (session, task_ids: string[], { any, timeout = Infinity, json }: WaitFlags) => {
      const deadline = Date.now() + timeout * 1000;
      let reply: Reply<"wait_for_tasks">;
      do {
        const timeout_seconds = Math.max(0, Math.min(45, (deadline - Date.now()) / 1000));
        const args = { task_ids, until: any ? "any" : "all", timeout_seconds };
        reply = await retryOnDisconnect(() => session.call("wait_for_tasks", args));
        task_ids = reply.data.tasks.map(({ task_id }) => task_id);
      } while (reply.data.timed_out && Date.now() < deadline);

      const { tasks, timed_out } = reply.data;
      if (json) printJson(reply.answer);
      else if (tasks.length === 0) err.line("Nothing to wait for.");
      for (const task of json ? [] : tasks) {
        printSummary(task, out);
        if (task.request) out.lines(requestLines(task.task_id, task.request));
      }
      const atRest = tasks.filter(({ status }) => status !== "running" && status !== "queued");
      return timed_out ? EXIT.timedOut : Math.max(EXIT.ok, ...atRest.map(({ status }) => exitCodeOf(status)));
    });
}
