import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { HOOKS_FILE, RULE_FILE } from "../../api/protocol.js";
import { realPath } from "../../system/disk.js";
import { Git } from "../../system/git/git.js";
import { decodeText } from "../../system/text.js";
import { PACKAGE_ROOT } from "./entry.js";

export const configPath = (project: boolean): string =>
  join(project ? process.cwd() : homedir(), ".cursor", "mcp.json");

export const hooksPath = (project: boolean): string => join(project ? process.cwd() : homedir(), HOOKS_FILE);

/** What to say if git would carry this machine's paths to another. */
export async function sharingNote(path: string): Promise<string | undefined> {
  const git = Git.in(dirname(realPath(path)), process.env);
  const answer = await git
    .run(["check-ignore", "--quiet", realPath(path)], { accept: [1, 128] })
    .catch(() => undefined);
  if (answer?.code !== 1) return undefined;
  return `${path} now holds paths of this machine, and git does not ignore it. Keep that change out of your commits, or have each person run install.`;
}

const textOf = (folder: string): string =>
  decodeText(readFileSync(join(folder, RULE_FILE))).replaceAll("\r\n", "\n");

// A rule that differs from ours may hold the user's own words, so it is neither replaced nor removed.
const isOurs = (): boolean => textOf(process.cwd()) === textOf(PACKAGE_ROOT);

/** Returns what to tell the user. */
export function installRule(): string {
  if (existsSync(RULE_FILE))
    return isOurs()
      ? `${RULE_FILE} is up to date.`
      : `${RULE_FILE} differs from this release's, and is kept. Delete it and install again to replace it.`;
  mkdirSync(dirname(RULE_FILE), { recursive: true });
  writeFileSync(RULE_FILE, textOf(PACKAGE_ROOT));
  return `Wrote ${RULE_FILE}.`;
}

export function removeRule(): string {
  if (!existsSync(RULE_FILE)) return `There is no ${RULE_FILE}.`;
  if (!isOurs())
    return `${RULE_FILE} differs from this release's, and is kept. Delete it yourself if you like.`;
  rmSync(RULE_FILE);
  return `Removed ${RULE_FILE}.`;
}
