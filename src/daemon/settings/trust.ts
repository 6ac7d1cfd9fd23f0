import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ProjectFiles } from "../../api/ports.js";
import { replaceWhole } from "../../system/disk.js";
import { Untrusted } from "../../system/failure.js";
import { describeFile, findProjectFile, readProjectFile, type ProjectFile } from "./project-file.js";

const listOf = (home: string): string => join(home, "trusted.json");

/** The digest of each trusted project file, by its path. A list that cannot be read trusts nothing. */
function trustedFiles(home: string): Record<string, unknown> {
  try {
    return { ...(JSON.parse(readFileSync(listOf(home), "utf8")) as object) };
  } catch {
    return {};
  }
}

export const isTrusted = (home: string, { path, digest }: ProjectFile): boolean =>
  trustedFiles(home)[path] === digest;

const recordTrust = (home: string, path: string, digest: string): void =>
  replaceWhole(listOf(home), `${JSON.stringify({ ...trustedFiles(home), [path]: digest }, null, 2)}\n`);

function requireTrust(home: string, file: ProjectFile): void {
  if (isTrusted(home, file)) return;
  const { path, digest } = file;
  const cause = Object.hasOwn(trustedFiles(home), path)
    ? "has changed since the user trusted it"
    : "can run commands, and the user has not trusted it";
  throw new Untrusted(
    `${path} ${cause}. Ask the user to read it and run \`claude-orchestrator trust\` in ${dirname(path)}. Only they may do that. Nothing was started.`,
    { path, digest, lines: describeFile(file) },
  );
}

export const projectFilesOf = (home: string): ProjectFiles => ({
  find(directory, project) {
    const path = findProjectFile(home, directory, project);
    const file = path === undefined ? undefined : readProjectFile(path);
    if (file) requireTrust(home, file);
    return file;
  },
  trust: (path, digest) => recordTrust(home, path, digest),
});
