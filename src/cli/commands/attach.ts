import { spawn } from "node:child_process";
import { once } from "node:events";
import { withoutNesting } from "../../agent/launch.js";
import { Refusal } from "../../system/failure.js";
import { commandFor } from "../../system/process/executables.js";
import { EXIT, type CliCommand } from "../command.js";
import { confirm } from "../project.js";
import { err } from "../terminal.js";

function confirmStop(running: string): Promise<boolean> {
  if (!process.stdin.isTTY)
    throw new Refusal(
      "invalid_state",
      `Task ${running} is still at work on this conversation. Pass --yes to stop it first.`,
    );
  return confirm(`Task ${running} is still at work. Stop it and take over?`, false);
}

export function attach(program: CliCommand): void {
  program
    .subcommand("attach <task>", "take over a task's conversation in the interactive claude", [
      "attach t3f2",
      "attach t3f2 --yes",
    ])
    .option("-y, --yes", "stop it without asking if it is running")
    .sessionAction(async (session, id: string, { yes = false }: { yes?: boolean }) => {
      let attachment = await session.ask("attach", { task_id: id, stop: yes });
      if ("running" in attachment && (await confirmStop(attachment.running)))
        attachment = await session.ask("attach", { task_id: id, stop: true });
      if ("running" in attachment) return EXIT.failed;

      if (attachment.note) err.line(attachment.note, "yellow");
      const { file, args } = commandFor(attachment.cli, attachment.args);
      // Ctrl-C is for claude. This process must outlast it, since its connection holds the conversation.
      process.on("SIGINT", () => undefined);
      const child = spawn(file, args, {
        cwd: attachment.directory,
        env: { ...withoutNesting(process.env), PWD: attachment.directory },
        stdio: "inherit",
      });
      const [code] = (await once(child, "exit")) as [number | null];
      return code ?? EXIT.failed;
    });
}
