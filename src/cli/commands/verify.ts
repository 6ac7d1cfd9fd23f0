import type { CliCommand, JsonFlag } from "../command.js";
import { followToEnd } from "../follow.js";

export function verify(program: CliCommand): void {
  program
    .subcommand("verify <task> [command]", "run a task's checks again, with no model", [
      "verify t3f2",
      'verify t3f2 "npm test -- date"',
    ])
    .option("--verify <command>", "the same as giving the command")
    .option("-d, --detach", "print its id and return at once")
    .jsonOption()
    .sessionAction(
      async (
        session,
        id: string,
        command: string | undefined,
        flags: JsonFlag & { detach?: boolean; verify?: string },
      ) =>
        followToEnd(
          session,
          await session.call("verify_task", { task_id: id, verify: command ?? flags.verify }),
          flags,
        ),
    );
}
