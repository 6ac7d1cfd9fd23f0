import type { Command } from "commander";
import type { ListedTask } from "../../wire/answers.js";
import { ago, dollars } from "../../client/format.js";
import { plural } from "../../task/text.js";
import { type JsonFlag, jsonOption, subcommand, withSession } from "../command.js";
import { err, fitWidth, out, printJson, safe, statusColour, table } from "../terminal.js";

interface Flags extends JsonFlag {
  all?: boolean;
  status?: string;
  kind?: string;
  offset?: string;
  quiet?: boolean;
}

export function list(program: Command): void {
  subcommand(program, "list", "list this project's tasks, newest first", [
    "list",
    "list --all --status running",
    "stop $(claude-orchestrator list -q --status queued)",
  ])
    .alias("ls")
    .option("-a, --all", "the tasks of every project")
    .option("--status <status>", "only tasks with this status")
    .option("--kind <task|goal>", "only tasks of this kind")
    .option("-q, --quiet", "print only ids")
    .option("--offset <n>", "skip this many; with --json, an earlier next_offset")
    .addOption(jsonOption())
    .action(({ all, status, kind, offset, quiet, json }: Flags) =>
      withSession(async (session) => {
        const query = { all_projects: all, status, kind };
        const first = await session.call("list_tasks", { ...query, offset });
        if (json) return printJson(first);
        const tasks = new Map<string, ListedTask>();
        for (
          let page = first;
          ;
          page = await session.call("list_tasks", { ...query, offset: page.next_offset })
        ) {
          for (const task of page.tasks) tasks.set(task.task_id, task);
          if (page.next_offset === undefined) break;
        }
        first.warnings?.forEach((warning) => err.line(err.paint("yellow", safe(warning))));
        if (quiet) return tasks.forEach(({ task_id }) => out.line(task_id));
        if (tasks.size === 0)
          return err.line(`No tasks${all ? "" : " in this project; --all shows every project's"}.`);
        const header = ["ID", "STATUS", "NAME", "CREATED", "COST", ...(all ? ["PROJECT"] : []), "SUMMARY"];
        table([header, ...[...tasks.values()].map(cellsOf)]).forEach((line, index) =>
          out.line(index === 0 ? out.paint("dim", line) : line),
        );
        err.line(
          err.paint(
            "dim",
            `${plural(first.total, "task")}, ${dollars(first.cost_usd)}${first.unpriced ? `, ${first.unpriced} unpriced` : ""}`,
          ),
        );
      }),
    );
}

const cell = (text: string): string => safe(text).replace(/\s/g, " ");

const cellsOf = (task: ListedTask): string[] => [
  task.task_id,
  out.paint(
    statusColour(task.status),
    [task.status, task.error_code && `(${task.error_code})`, task.unmerged && "unmerged"]
      .filter(Boolean)
      .join(" "),
  ),
  fitWidth(cell(task.name ?? "–"), 24),
  ago(Date.now() - Date.parse(task.created_at)),
  dollars(task.cost_usd),
  ...(task.project ? [cell(task.project)] : []),
  cell(task.summary),
];
