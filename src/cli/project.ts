import { createInterface } from "node:readline/promises";
import {
  findProjectFile,
  PROJECT_FILE,
  readProjectFile,
  type ProjectFile,
} from "../daemon/settings/project-file.js";
import { realPath } from "../system/disk.js";
import { Refusal } from "../system/failure.js";
import { homePath } from "../system/home.js";

// What `init`, `trust` and `doctor` share.

/** The project file for the current directory, if it has one. */
export function projectFileHere(): ProjectFile | undefined {
  const here = realPath(process.cwd());
  const path = findProjectFile(realPath(homePath()), here, here);
  return path === undefined ? undefined : readProjectFile(path);
}

export function requireProjectFile(): ProjectFile {
  const file = projectFileHere();
  if (file) return file;
  throw new Refusal(
    "invalid_argument",
    `This project has no ${PROJECT_FILE}; a task's worktree does not count. Run \`claude-orchestrator init\` in your own folder.`,
  );
}

export async function confirm(question: string, yes: boolean | undefined): Promise<boolean> {
  if (yes) return true;
  if (!process.stdin.isTTY)
    throw new Refusal(
      "invalid_argument",
      "Nothing was changed, since there is no terminal to ask in. Read the above, and pass --yes.",
    );
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${question} [y/N] `).catch(() => "");
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}
