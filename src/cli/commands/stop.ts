import type { Command } from "commander";
import { withSpilled } from "../../client/session.js";
import { type JsonFlag, jsonOption, subcommand, withSession } from "../command.js";
import { printBrief } from "../report.js";

export function stop(program: Command): void {
  subcommand(program, "stop <tasks...>", "stop tasks and every process they started", [
    "stop t3f2",
    "stop t3f2 t9a1 --cleanup",
  ])
    .option("--cleanup", "also remove their records")
    .option("-f, --force", "with --cleanup: discard unmerged work")
    .addOption(jsonOption())
    .action((ids: string[], flags: JsonFlag & { cleanup?: boolean; force?: boolean }) =>
      withSession(async (session) => {
        const named = ids.length === 1 ? { task_id: ids[0] } : { task_ids: ids };
        const answer = await session.call("stop_task", {
          ...named,
          cleanup: flags.cleanup,
          force: flags.force,
        });
        for (const task of flags.json ? [answer] : (withSpilled(answer).tasks ?? [answer]))
          printBrief(task, flags);
      }),
    );
}
