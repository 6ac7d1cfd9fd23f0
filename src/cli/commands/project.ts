import { describeFile, PROJECT_FILE } from "../../daemon/settings/project-file.js";
import { isTrusted } from "../../daemon/settings/trust.js";
import { escapeControls } from "../../dashboard/format.js";
import { homePath } from "../../system/home.js";
import { plural } from "../../system/text.js";
import { EXIT, withSession, type CliCommand } from "../command.js";
import { confirm, requireProjectFile } from "../project.js";
import { out, safe } from "../terminal.js";

export function trust(program: CliCommand): void {
  program
    .subcommand("trust", `show this project's ${PROJECT_FILE}, and let its commands run`, [
      "trust",
      "trust --yes",
    ])
    .option("-y, --yes", "do not ask")
    .action(async ({ yes }: { yes?: boolean }) => {
      const file = requireProjectFile();
      out.line(safe(file.path), "bold");
      out.lines(describeFile(file).map((line) => `  ${escapeControls(line)}`));
      if (describeFile(file).length === 0) out.line("  It sets nothing.");
      if (isTrusted(homePath(), file)) return out.line("It is trusted already.");
      if (!(await confirm("Let each task in this project run with these, unasked?", yes)))
        return void (process.exitCode = EXIT.failed);
      await withSession(async (session) => {
        await session.ask("trust", { path: file.path, digest: file.digest });
        out.line("Trusted, until the file changes.");
      });
    });
}

export function clean(program: CliCommand): void {
  program
    .subcommand("clean", "remove the prepared worktrees that are kept for reuse; no task's work is touched", [
      "clean",
    ])
    .sessionAction(async (session) =>
      out.line(`Removed ${plural(await session.ask("clean", {}), "prepared worktree")}.`),
    );
}
