import { spawn } from "node:child_process";
import { once } from "node:events";
import { startDashboard } from "../../dashboard/server.js";
import { openInBrowser } from "../../system/process/executables.js";
import { type CliCommand, numberLike } from "../command.js";
import { err, out } from "../terminal.js";

export function dashboard(program: CliCommand): void {
  program
    .subcommand("dashboard", "serve a live page of every project's tasks, until Ctrl-C", [
      "dashboard",
      "dashboard --no-open --port 7311",
    ])
    .option("--port <n>", "default: any free one", numberLike(/^\d+$/, "a number up to 65535", 65_535))
    .option("--no-open", "only print the address")
    .sessionAction(
      async (session, { port = 0, open }: { port?: number; open: boolean }) => {
        const page = await startDashboard(session, port);
        out.line(page.url);
        err.line(
          "Whoever has this address can control your tasks. Ctrl-C ends the page, not the tasks.",
          "dim",
        );
        if (open) {
          const { file, args } = openInBrowser(page.oneTimeUrl);
          spawn(file, args, { stdio: "ignore", detached: true })
            .on("error", () => err.line("No browser could be started; open the address yourself."))
            .unref();
        }
        await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
        page.close();
      },
      { isPassive: true },
    );
}
