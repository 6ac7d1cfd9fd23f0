// A skill that the CLI loads can bring hooks, which run outside the sandbox. So a sandboxed task is told where the
// skills are, and reads one as it reads any file.
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { realPath } from "../system/disk.js";
import { clip } from "../system/text.js";
import type { Reader } from "./instruction-files.js";

const MAX_SKILLS = 200;
const MAX_HEADER_LENGTH = 1500;

function pathsIn(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch {
    return [];
  }
}

/** The list for the system prompt. Of two skills with one name, that in the earlier folder counts. */
export function skillsIn(folders: string[], read: Reader): string[] {
  const skills = new Map<string, string>();
  const found = folders.flatMap((folder) => pathsIn(folder));
  for (const skill of found.slice(0, MAX_SKILLS)) {
    const file = realPath(join(skill, "SKILL.md"));
    const text = read(file);
    if (text === undefined || skills.has(basename(skill))) continue;
    const header = /^---\r?\n([^]*?)\r?\n---/.exec(text)?.[1] ?? text.trim().split("\n", 1).join("");
    if (!/^disable-model-invocation: *true/m.test(header))
      skills.set(basename(skill), `Skill ${basename(skill)}, in ${file}\n${clip(header, MAX_HEADER_LENGTH)}`);
  }
  return skills.size === 0
    ? []
    : [
        "The user has these skills. When one fits your work, or is asked for, read its file first and follow it. Its paths are from its own folder.",
        ...skills.values(),
      ];
}
