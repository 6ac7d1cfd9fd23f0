import { type CliCommand, type JsonFlag, textFrom, withSession } from "../command.js";
import { printBrief } from "../report.js";

export function steer(program: CliCommand): void {
  program
    .subcommand("steer <task> [message...]", "give a running task a message", [
      'steer t3f2 "Leave the public API as it is"',
      'steer t3f2 --interrupt "Stop that build"',
    ])
    .option("-i, --interrupt", "first end the tool that is running")
    .jsonOption()
    .action(async (id: string, words: string[], flags: JsonFlag & { interrupt?: boolean }) => {
      const message = await textFrom(words, "message");
      const args = { task_id: id, message, interrupt: flags.interrupt };
      await withSession(async (session) => printBrief(await session.call("steer_task", args), flags));
    });
}
