import { EXIT } from "./command.js";
import { out, safe } from "./terminal.js";

export interface Finding {
  level: "ok" | "warn" | "fail";
  finding: string;
  fix?: string;
}

export type NamedFinding = Finding & { name: string };

export const ok = (finding: string): Finding => ({ level: "ok", finding });
export const warn = (finding: string, fix: string): Finding => ({ level: "warn", finding, fix });
export const fail = (finding: string, fix: string): Finding => ({ level: "fail", finding, fix });

const COLOURS = { ok: "green", warn: "yellow", fail: "red" } as const;
const INDENT = " ".repeat(16);

export function printFindings(findings: NamedFinding[]): void {
  for (const { name, level, finding, fix } of findings) {
    out.line(
      `${out.paint(COLOURS[level], level.padEnd(6))}${name.padEnd(10)}${safe(finding).replaceAll("\n", `\n${INDENT}`)}`,
    );
    if (fix) out.line(`${INDENT}fix: ${safe(fix)}`);
  }
}

export const exitCodeOfFindings = (findings: Finding[]): number =>
  findings.some(({ level }) => level === "fail") ? EXIT.failed : EXIT.ok;
