import { plural } from "../../system/text.js";
import type { CliCommand, JsonFlag } from "../command.js";
import { daemonStatus, stopDaemon } from "../daemon-control.js";
import { out, printJson } from "../terminal.js";

export function daemon(program: CliCommand): void {
  const group = program.subcommand("daemon", "look at or stop the background process; any client starts it", [
    "daemon status",
    "daemon stop",
  ]);

  group
    .subcommand("status", "say whether it runs", ["daemon status --json"])
    .option("--json", "print it as JSON")
    .action(async ({ json }: JsonFlag) => {
      const status = await daemonStatus();
      if (json) printJson(status ?? { running: false });
      else if (!status) out.line("The daemon is not running.");
      else
        out.line(
          `The daemon is running: pid ${status.pid}, version ${status.version}, ${plural(status.tasks, "unfinished task")}, ${plural(status.clients, "client")}.`,
        );
    });

  group
    .subcommand("stop", "stop it; queued tasks stay queued", ["daemon stop", "daemon stop --force"])
    .option("-f, --force", "interrupt running tasks")
    .action(async ({ force = false }: { force?: boolean }) =>
      out.line((await stopDaemon(force)) ? "Stopped." : "The daemon is not running."),
    );
}
