import { textFrom, withSession, type CliCommand, type JsonFlag } from "../command.js";
import { followToEnd } from "../follow.js";
import { taskOptionsFrom, withTaskFlags } from "../task-flags.js";

export function send(program: CliCommand): void {
  const command = program
    .subcommand("send <task> [message...]", "continue a task's conversation as a new task, and follow it", [
      'send t3f2 "Now add a test for the empty list"',
      "send t3f2 --detach --model opus < notes.md",
    ])
    .option("-d, --detach", "print the new task's id and return")
    .jsonOption();
  withTaskFlags(command).action(
    async (task: string, words: string[], flags: JsonFlag & { detach?: boolean }) => {
      const message = await textFrom(words, "message");
      const args = { task_id: task, message, ...taskOptionsFrom(flags) };
      await withSession(async (session) =>
        followToEnd(session, await session.call("send_instruction", args), flags),
      );
    },
  );
}
