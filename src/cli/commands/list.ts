import { ago, costText, dollars } from "../../client/format.js";
import { plural } from "../../task/wording.js";
import type { ListedTask } from "../../wire/answers.js";
import type { CliCommand, JsonFlag } from "../command.js";
import { err, fitWidth, out, printJson, safe, statusColour, table } from "../terminal.js";

interface Flags extends JsonFlag {
  all?: boolean;
  status?: string;
  kind?: string;
  offset?: string;
  quiet?: boolean;
}

export function list(program: CliCommand): void {
  program
    .subcommand("list", "list this project's tasks, newest first", [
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
    .jsonOption()
    .sessionAction(async (session, { all, status, kind, offset, quiet, json }: Flags) => {
      const query = { all_projects: all, status, kind };
      const first = await session.call("list_tasks", { ...query, offset });
      if (json) return printJson(first);
      const tasks = new Map<string, ListedTask>();
      let page = first;
      for (;;) {
        for (const task of page.tasks) tasks.set(task.task_id, task);
        if (page.next_offset === undefined) break;
        page = await session.call("list_tasks", { ...query, offset: page.next_offset });
      }
      err.lines((first.warnings ?? []).map(safe), "yellow");
      if (quiet) return out.lines([...tasks.keys()]);
      if (tasks.size === 0)
        return err.line(`No tasks${all ? "" : " in this project; --all shows every project's"}.`);
      const header = ["ID", "STATUS", "NAME", "CREATED", "COST", ...(all ? ["PROJECT"] : []), "SUMMARY"];
      table([header, ...[...tasks.values()].map(cellsOf)]).forEach((line, index) =>
        out.line(line, index === 0 ? "dim" : undefined),
      );
      const unpriced = first.unpriced ? `, ${first.unpriced} unpriced` : "";
      err.line(`${plural(first.total, "task")}, ${dollars(first.cost_usd)}${unpriced}`, "dim");
    });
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
  costText(task.cost_usd, task.unpriced),
  ...(task.project ? [cell(task.project)] : []),
  cell(task.summary),
];
