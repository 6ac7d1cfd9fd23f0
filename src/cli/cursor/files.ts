import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { decodeText } from "../../task/text.js";
import { PACKAGE_ROOT } from "./entry.js";

const RULE = join(".cursor", "rules", "claude-orchestrator.mdc");

export const configPath = (project: boolean): string =>
  join(project ? process.cwd() : homedir(), ".cursor", "mcp.json");

const textOf = (folder: string): string =>
  decodeText(readFileSync(join(folder, RULE))).replaceAll("\r\n", "\n");

// A rule that differs from ours may hold the user's own words, so it is neither replaced nor removed.
const isOurs = (): boolean => textOf(process.cwd()) === textOf(PACKAGE_ROOT);

/** Returns what to tell the user. */
export function installRule(): string {
  if (existsSync(RULE))
    return isOurs()
      ? `${RULE} is up to date.`
      : `${RULE} differs from this release's, and is kept. Delete it and install again to replace it.`;
  mkdirSync(dirname(RULE), { recursive: true });
  writeFileSync(RULE, textOf(PACKAGE_ROOT));
  return `Wrote ${RULE}.`;
}

export function removeRule(): string {
  if (!existsSync(RULE)) return `There is no ${RULE}.`;
  if (!isOurs()) return `${RULE} differs from this release's, and is kept. Delete it yourself if you like.`;
  rmSync(RULE);
  return `Removed ${RULE}.`;
}
