import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { foldersAbove, isInside } from "../system/disk.js";
import { orNothing } from "../system/or-nothing.js";
import type { Environment } from "../system/process/environment.js";
import type { Sandbox } from "../system/sandbox/policy.js";
import { readerFor, readIf, skillsIn, withImports } from "./instruction-files.js";
import type { OwnFolder } from "./own-folder.js";
import { configDirectory, userHome } from "./user-settings.js";

const FILES = ["CLAUDE.md", join(".claude", "CLAUDE.md"), "CLAUDE.local.md"];

/**
 * Instructions from the folders above the user's tree. The CLI reads its parent folders itself, but a worktree
 * has different parents.
 */
export function parentInstructions({ root, path }: OwnFolder, env: Environment): string[] {
  const found = new Set(foldersAbove(path));
  return filesIn(foldersAbove(root).filter((folder) => !found.has(folder))).flatMap((file) => {
    const text = dirname(file) === configDirectory(env) ? undefined : readIf(file, () => true);
    return text === undefined
      ? []
      : `Contents of ${file} (instructions from a folder above the project):\n\n${text}`;
  });
}

/** Instructions, their imports, rules and skills, for the system prompt. A sandboxed CLI does not load them itself. */
export function allInstructions(sandbox: Sandbox, directory: string, own: OwnFolder | undefined): string[] {
  const config = configDirectory(sandbox.env);
  const within = [...foldersAbove(directory), directory];
  const folders = own
    ? [...foldersAbove(own.root), ...within.filter((folder) => isInside(own.path, folder))]
    : within;
  const read = readerFor(sandbox, [directory, ...folders, ...(own ? [own.root] : [])]);
  const files = [
    ...[join(config, "CLAUDE.md"), ...rulesIn(config)],
    ...folders.flatMap((folder) => [...filesIn([folder]), ...rulesIn(join(folder, ".claude"))]),
  ];
  // A worktree lacks the skills that git ignores.
  const withSkills = [...folders.toReversed(), ...(own ? [own.root] : [])];
  return [
    ...[...withImports(files, read, userHome(sandbox.env))].map(
      ([file, text]) => `Contents of ${file} (the user's instructions):\n\n${text}`,
    ),
    "A CLAUDE.md in a folder below yours holds for the files there: read it before you change them.",
    ...skillsIn(
      [join(config, "skills"), ...withSkills.map((folder) => join(folder, ".claude", "skills"))],
      read,
    ),
  ];
}

/** The Markdown in a `rules` folder. Links to folders are not followed, since one may lead to the whole disk. */
function rulesIn(parent: string, name = "rules", depth = 3): string[] {
  const folder = join(parent, name);
  return (orNothing(() => readdirSync(folder, { withFileTypes: true })) ?? []).flatMap((entry) => {
    if (entry.isDirectory()) return depth > 0 ? rulesIn(folder, entry.name, depth - 1) : [];
    return entry.name.endsWith(".md") ? [join(folder, entry.name)] : [];
  });
}

const filesIn = (folders: string[]): string[] =>
  folders.flatMap((folder) => FILES.map((name) => join(folder, name)));
