// Reading instructions for a sandboxed task. We read them outside the sandbox, and the task may have written them.
import { closeSync, constants, fstatSync, openSync, readFileSync, readlinkSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isInside, pathsIn, realPath } from "../system/disk.js";
import { expandHome } from "../system/platform.js";
import { mayRead } from "../system/sandbox/file-access.js";
import type { Sandbox } from "../system/sandbox/policy.js";
import { clip, decodeText } from "../system/text.js";
import { covers, parseRule } from "./tools.js";
import { configDirectory, settingsFiles, userHome, userRules } from "./user-settings.js";

// A larger file is unlikely to be instructions, and is skipped.
const MAX_BYTES = 1024 * 1024;
// As in the CLI.
const MAX_IMPORT_DEPTH = 5;
const MAX_FILES = 200;

/** The text of a file, if the task may have it. `importer` is the file that names it. */
export type Reader = (file: string, importer?: string) => string | undefined;

/** `directories` are those whose deny rules apply, the task's own first. */
export function readerFor(sandbox: Sandbox, directories: string[]): Reader {
  const config = configDirectory(sandbox.env);
  const denied = userRules(settingsFiles(sandbox.env, directories), "deny")
    .map(parseRule)
    // A rule without a path only removes the tool. It does not forbid instruction files.
    .filter(({ scope }) => scope !== undefined);
  const isDenied = (file_path: string): boolean =>
    directories.some((directory) =>
      covers(denied, "Read", { file_path }, { directory, home: userHome(sandbox.env) }),
    );
  // The CLI's folder is closed for its login and its transcripts, but the user's own instructions are there too.
  const isUsersOwn = (real: string, importer: string): boolean =>
    real.endsWith(".md") &&
    (isInside(config, importer) ? isInside(realPath(config), real) : dirname(real) === realPath(config));
  return (file, importer = file) =>
    readIf(file, (real) => (mayRead(sandbox, real) || isUsersOwn(real, importer)) && !isDenied(real));
}

/** The text of a plain file that is not too large, and whose real path is allowed. */
export function readIf(file: string, isAllowed: (real: string) => boolean): string | undefined {
  let opened: number | undefined;
  try {
    if (!isAllowed(realPath(file))) return undefined;
    opened = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK);
    // Another task in the same folder may have changed a link meanwhile.
    const real = process.platform === "linux" ? readlinkSync(`/proc/self/fd/${opened}`) : realPath(file);
    const stat = fstatSync(opened);
    return stat.isFile() && stat.size <= MAX_BYTES && isAllowed(real)
      ? decodeText(readFileSync(opened))
      : undefined;
  } catch {
    return undefined;
  } finally {
    if (opened !== undefined) closeSync(opened);
  }
}

/** The paths that a text imports with `@`, outside its code. */
const importsIn = (text: string): string[] =>
  [...text.replace(/^ *(```|~~~)[^]*?^ *\1|`[^`\n]*`/gm, "").matchAll(/(?<!\S)@((?:\\ |[^\s\\#])+)/g)].map(
    ([, path = ""]) => path.replaceAll("\\ ", " "),
  );

/** The text of each file, followed by those that it imports. None comes twice. */
export function withImports(files: string[], read: Reader, home: string): Map<string, string> {
  const texts = new Map<string, string>();
  const add = (file: string, depth: number, importer?: string): void => {
    const text = texts.has(file) || texts.size >= MAX_FILES ? undefined : read(file, importer);
    if (text === undefined) return;
    texts.set(file, text);
    for (const path of depth < MAX_IMPORT_DEPTH ? new Set(importsIn(text)) : [])
      add(resolve(dirname(file), expandHome(path, home)), depth + 1, file);
  };
  for (const file of files) add(file, 0);
  return texts;
}

// A skill that the CLI loads can bring hooks, which run outside the sandbox. So a sandboxed task is told where the
// skills are, and reads one as it reads any file.

const MAX_SKILLS = 200;
const MAX_HEADER_LENGTH = 1500;

/** Lists the skills for the system prompt. If two have the same name, the earlier folder wins. */
export function skillsIn(folders: string[], read: Reader): string[] {
  const skills = new Map<string, string>();
  for (const skill of folders.flatMap(pathsIn).slice(0, MAX_SKILLS)) {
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
