import { withSpilled } from "../../client/session.js";
import type { CliCommand, JsonFlag } from "../command.js";
import { printBrief } from "../report.js";

export function stop(program: CliCommand): void {
  program
    .subcommand("stop <tasks...>", "stop tasks and every process they started", [
      "stop t3f2",
      "stop t3f2 t9a1 --cleanup",
    ])
    .option("--cleanup", "also remove their records")
    .option("-f, --force", "with --cleanup: discard unmerged work")
    .jsonOption()
    .sessionAction(
      async (session, ids: string[], flags: JsonFlag & { cleanup?: boolean; force?: boolean }) => {
        const named = ids.length === 1 ? { task_id: ids[0] } : { task_ids: ids };
        const answer = await session.call("stop_task", {
          ...named,
          cleanup: flags.cleanup,
          force: flags.force,
        });
        for (const task of flags.json ? [answer] : (withSpilled(answer).tasks ?? [answer]))
          printBrief(task, flags);
      },
    );
}
