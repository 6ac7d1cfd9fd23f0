import { runChecks } from "../checks.js";
import { type CliCommand, EXIT, type JsonFlag } from "../command.js";
import { out, printJson, safe } from "../terminal.js";

const COLOURS = { ok: "green", warn: "yellow", fail: "red" } as const;

export function doctor(program: CliCommand): void {
  program
    .subcommand("doctor", "check the set-up, at no cost, and say how to fix what is wrong", [
      "doctor",
      "doctor --json",
    ])
    .option("--json", "print the findings as JSON")
    .action(async ({ json }: JsonFlag) => {
      const checks = await runChecks();
      if (json) printJson({ checks });
      else
        for (const { name, level, finding, fix } of checks) {
          out.line(`${out.paint(COLOURS[level], level.padEnd(6))}${name.padEnd(10)}${safe(finding)}`);
          if (fix) out.line(`${" ".repeat(16)}fix: ${safe(fix)}`);
        }
      process.exitCode = checks.some(({ level }) => level === "fail") ? EXIT.failed : EXIT.ok;
    });
}
