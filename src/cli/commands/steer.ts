import type { Command } from "commander";
import { type JsonFlag, jsonOption, subcommand, textFrom, withSession } from "../command.js";
import { printBrief } from "../report.js";

export function steer(program: Command): void {
  subcommand(program, "steer <task> [message...]", "give a running task a message", [
    'steer t3f2 "Leave the public API as it is"',
    'steer t3f2 --interrupt "Stop that build"',
  ])
    .option("-i, --interrupt", "first end the tool that is running")
    .addOption(jsonOption())
    .action(async (id: string, words: string[], flags: JsonFlag & { interrupt?: boolean }) => {
      const message = await textFrom(words, "message");
      await withSession(async (session) =>
        printBrief(
          await session.call("steer_task", { task_id: id, message, interrupt: flags.interrupt }),
          flags,
        ),
      );
    });
}
