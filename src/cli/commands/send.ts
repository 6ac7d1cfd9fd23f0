import type { Command } from "commander";
import {
  addTaskOptions,
  type JsonFlag,
  jsonOption,
  subcommand,
  taskOptionsFrom,
  textFrom,
  withSession,
} from "../command.js";
import { followToEnd } from "../follow.js";

export function send(program: Command): void {
  const command = subcommand(
    program,
    "send <task> [message...]",
    "continue a task's conversation as a new task, and follow it",
    ['send t3f2 "Now add a test for the empty list"', "send t3f2 --detach --model opus < notes.md"],
  )
    .option("-d, --detach", "print the new task's id and return")
    .addOption(jsonOption());
  addTaskOptions(command).action(
    async (task: string, words: string[], flags: JsonFlag & { detach?: boolean }) => {
      const message = await textFrom(words, "message");
      await withSession(async (session) =>
        followToEnd(
          session,
          await session.call("send_instruction", { task_id: task, message, ...taskOptionsFrom(flags) }),
          flags,
        ),
      );
    },
  );
}
