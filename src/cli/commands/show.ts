import { allowanceText, hasEnded } from "../../client/format.js";
import { withSpilled } from "../../client/session.js";
import { promptUri } from "../../wire/resources.js";
import type { CliCommand, JsonFlag } from "../command.js";
import { printSummary, requestLines, wholeResult, wordsOf } from "../report.js";
import { out, printJson, safe } from "../terminal.js";

export function show(program: CliCommand): void {
  program
    .subcommand("show <task>", "show a task's status and, once it has ended, its result", [
      "show t3f2",
      "show t3f2 --json",
    ])
    .option("--offset <n>", "with --json: an earlier next_offset")
    .jsonOption()
    .sessionAction(async (session, id: string, { json, offset }: JsonFlag & { offset?: string }) => {
      const status = await session.call("get_task_status", { task_id: id });
      const prompt = await session.read(promptUri(status.task_id));
      if (json) {
        const result = hasEnded(status.status)
          ? await session.call("get_task_result", { task_id: id, offset })
          : undefined;
        return printJson({ ...status, ...result, prompt });
      }
      const task = { ...withSpilled(status), ...(await wholeResult(session, id)) };
      const facts = Object.entries({
        prompt,
        directory: task.working_directory,
        branch: task.branch,
        permission: task.permission,
        billing: task.billing,
        allowance: task.allowance && allowanceText(task.allowance),
        session: task.session_id,
        continues: task.resumed_from,
        "goes on in": task.continued_by,
      }).filter((fact): fact is [string, string] => fact[1] !== undefined);
      printSummary(task, out, facts);
      if (task.request) out.line(`\n${requestLines(task.task_id, task.request).join("\n")}`);
      if (wordsOf(task)) out.line(`\n${safe(wordsOf(task))}`);
    });
}
