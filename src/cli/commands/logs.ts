import { hasEnded } from "../../client/format.js";
import { type CliCommand, type JsonFlag, numberLike } from "../command.js";
import { logPages } from "../follow.js";
import { out, printJson, safe } from "../terminal.js";

export function logs(program: CliCommand): void {
  program
    .subcommand("logs <task>", "print a task's progress lines", ["logs t3f2", "logs -f --tail 10 t3f2"])
    .option("-f, --follow", "keep printing until the task ends")
    .option("-n, --tail <n>", "begin this many lines from the end", numberLike(/^\d+$/, "a whole number"))
    .jsonOption()
    .sessionAction(
      async (session, id: string, { follow, tail, json }: JsonFlag & { follow?: boolean; tail?: number }) => {
        const recent =
          tail === undefined
            ? undefined
            : await session.call("get_task_status", { task_id: id, include_logs: true });
        const from = Math.max(0, (recent?.log_cursor ?? 0) - (tail ?? 0));
        for await (const page of logPages(session, id, ({ status }) => !follow || hasEnded(status), from)) {
          if (!json) out.lines((page.logs ?? []).map(safe));
          else if (!follow || page.logs?.length || hasEnded(page.status)) printJson(page);
        }
      },
    );
}
