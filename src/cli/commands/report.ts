import type { CliCommand, JsonFlag } from "../command.js";
import { printReport, wholeReport } from "../print-report.js";
import { printJson } from "../terminal.js";

export function report(program: CliCommand): void {
  program
    .subcommand("report", "what has happened, a row for each conversation, with what needs you first", [
      "report",
      "report --since 12h --all",
    ])
    .option("--since <time>", "a time, or an age such as 12h or 3d")
    .option("-a, --all", "the conversations of every project")
    .option("--offset <n>", "with --json: an earlier next_offset")
    .jsonOption()
    .sessionAction(
      async (
        session,
        { since, all, offset, json }: JsonFlag & { since?: string; all?: boolean; offset?: string },
      ) => {
        const query = { since, all_projects: all };
        if (json) return printJson(await session.call("get_report", { ...query, offset }));
        printReport(await wholeReport(session, query));
      },
    );
}
