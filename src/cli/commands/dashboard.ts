import { spawn } from "node:child_process";
import { once } from "node:events";
import { type Command, InvalidArgumentError } from "commander";
import { startDashboard } from "../../dashboard/server.js";
import { openInBrowser } from "../../process/executables.js";
import { subcommand, withSession } from "../command.js";
import { err, out } from "../terminal.js";

function portOf(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535)
    throw new InvalidArgumentError("It must be a number up to 65535.");
  return Number(text);
}

export function dashboard(program: Command): void {
  subcommand(program, "dashboard", "serve a live page of every project's tasks, until Ctrl-C", [
    "dashboard",
    "dashboard --no-open --port 7311",
  ])
    .option("--port <n>", "default: any free one", portOf)
    .option("--no-open", "only print the address")
    .action(({ port = 0, open }: { port?: number; open: boolean }) =>
      withSession(async (session) => {
        const page = await startDashboard(session, port);
        out.line(page.url);
        err.line(
          err.paint(
            "dim",
            "Whoever has this address can control your tasks. Ctrl-C ends the page, not the tasks.",
          ),
        );
        if (open) {
          const { file, args } = openInBrowser(page.oneTimeUrl);
          spawn(file, args, { stdio: "ignore", detached: true })
            .on("error", () => err.line("No browser could be started; open the address yourself."))
            .unref();
        }
        await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
        page.close();
      }),
    );
}
