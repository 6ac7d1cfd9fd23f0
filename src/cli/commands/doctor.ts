import { runChecks } from "../checks.js";
import { type CliCommand, type JsonFlag, withSession } from "../command.js";
import { exitCodeOfFindings, printFindings } from "../finding.js";
import { requireProjectFile } from "../project.js";
import { printJson } from "../terminal.js";
import { adviceOn, runTrial } from "../trial.js";

export function doctor(program: CliCommand): void {
  program
    .subcommand("doctor", "check the set-up, at no cost, and say how to fix what is wrong", [
      "doctor",
      "doctor --trial",
      "doctor --json",
    ])
    .option(
      "--trial",
      "also try the project file: a worktree, setup and verify, with no model; what fails in the sandbox is also run outside it",
    )
    .option("--json", "print the findings as JSON")
    .action(async ({ json, trial }: JsonFlag & { trial?: boolean }) => {
      const file = trial ? requireProjectFile() : undefined;
      const checks = await runChecks();
      if (!json) printFindings(checks);
      if (file)
        await withSession(async (session) => {
          const findings = adviceOn(await runTrial(session, file), file.defaults);
          if (!json) printFindings(findings);
          checks.push(...findings);
        });
      if (json) printJson({ checks });
      process.exitCode = exitCodeOfFindings(checks);
    });
}
