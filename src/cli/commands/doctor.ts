import type { Command } from "commander";
import { examine } from "../checks.js";
import { EXIT, type JsonFlag, subcommand } from "../command.js";
import { out, printJson, safe } from "../terminal.js";

const COLOURS = { ok: "green", warn: "yellow", fail: "red" } as const;

export function doctor(program: Command): void {
  subcommand(program, "doctor", "check the set-up, at no cost, and say how to fix what is wrong", [
    "doctor",
    "doctor --json",
  ])
    .option("--json", "print the findings as JSON")
    .action(async ({ json }: JsonFlag) => {
      const checks = await examine();
      if (json) printJson({ checks });
      else
        for (const { name, level, finding, fix } of checks) {
          out.line(`${out.paint(COLOURS[level], level.padEnd(6))}${name.padEnd(10)}${safe(finding)}`);
          if (fix) out.line(`${" ".repeat(16)}fix: ${safe(fix)}`);
        }
      process.exitCode = checks.some(({ level }) => level === "fail") ? EXIT.failed : EXIT.ok;
    });
}
