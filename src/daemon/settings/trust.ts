import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseObject, type Json } from "../../agent/json.js";
import type { ProjectFiles } from "../../api/ports.js";
import { replaceWhole } from "../../system/disk.js";
import { Untrusted } from "../../system/failure.js";
import { orNothing } from "../../system/or-nothing.js";
import { describeFile, findProjectFile, readProjectFile, type ProjectFile } from "./project-file.js";

const listOf = (home: string): string => join(home, "trusted.json");

/** The digest of each trusted project file, by its path. A list that cannot be read trusts nothing. */
const trustedFiles = (home: string): Json =>
  parseObject(orNothing(() => readFileSync(listOf(home), "utf8")) ?? "") ?? {};

export const isTrusted = (home: string, { path, digest }: ProjectFile): boolean =>
  trustedFiles(home)[path] === digest;

function requireTrust(home: string, file: ProjectFile): void {
  if (isTrusted(home, file)) return;
  const { path, digest } = file;
  const cause = Object.hasOwn(trustedFiles(home), path)
    ? "has changed since it was trusted"
    : "can run commands, and is not trusted yet";
  throw new Untrusted(
    `${path} ${cause}. A person must read it, and run \`claude-orchestrator trust\` in ${dirname(path)}. No agent may do that. Nothing was started.`,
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
  trust: (path, digest) =>
    replaceWhole(listOf(home), `${JSON.stringify({ ...trustedFiles(home), [path]: digest }, null, 2)}\n`),
});
