import { PROJECT_FILE } from "../../daemon/settings/project-file.js";
import { EXIT, type CliCommand } from "../command.js";
import { setUp } from "../init/set-up.js";

export function init(program: CliCommand): void {
  program
    .subcommand("init", `propose this project's ${PROJECT_FILE}, and try it at no cost`, [
      "init",
      "init --yes",
    ])
    .option("-y, --yes", "write it, trust it and run its commands without asking")
    .action(async ({ yes }: { yes?: boolean }) => {
      process.exitCode = (await setUp(yes)) === "ready" ? EXIT.ok : EXIT.failed;
    });
}
