import { type Command, InvalidArgumentError } from "commander";
import { hasEnded } from "../../client/format.js";
import { type JsonFlag, jsonOption, subcommand, withSession } from "../command.js";
import { logPages } from "../follow.js";
import { out, printJson, safe } from "../terminal.js";

function count(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(text);
}

export function logs(program: Command): void {
  subcommand(program, "logs <task>", "print a task's progress lines", ["logs t3f2", "logs -f --tail 10 t3f2"])
    .option("-f, --follow", "keep printing until the task ends")
    .option("-n, --tail <n>", "begin this many lines from the end", count)
    .addOption(jsonOption())
    .action((id: string, { follow, tail, json }: JsonFlag & { follow?: boolean; tail?: number }) =>
      withSession(async (session) => {
        const recent =
          tail === undefined
            ? undefined
            : await session.call("get_task_status", { task_id: id, include_logs: true });
        const from = Math.max(0, (recent?.log_cursor ?? 0) - (tail ?? 0));
        for await (const page of logPages(session, id, ({ status }) => !follow || hasEnded(status), from)) {
          if (!json) page.logs?.forEach((line) => out.line(safe(line)));
          else if (!follow || page.logs?.length || hasEnded(page.status)) printJson(page);
        }
      }),
    );
}
