// To keep a file from being made, the CLI's sandbox mounts a device over its name, which leaves an empty read-only file
// on the disk. Linters cannot read the one, and git would commit the other. An empty folder of that name troubles
// neither, so we put those there first.
import { mkdirSync, readdirSync, rmdirSync, rmSync, type Stats } from "node:fs";
import { basename, dirname, join } from "node:path";
import { statOf } from "./raw-path.js";

export const PLACEHOLDERS = [
  ...[".bash_profile", ".bashrc", ".profile", ".zprofile", ".zshrc", ".ripgreprc"],
  ...[".gitconfig", ".gitmodules", ".idea", ".vscode", ".mcp.json", ".claude", ".cursor"],
];

const isEmptyAndReadOnly = (stat: Stats | undefined): boolean =>
  stat !== undefined && stat.isFile() && stat.size === 0 && (stat.mode & 0o222) === 0;

/** Whether a file is one of those empty files, which the sandbox made despite our folders. */
export const isPlaceholder = (root: string, path: string): boolean =>
  path.split("/").some((name) => PLACEHOLDERS.includes(name)) && isEmptyAndReadOnly(statOf(join(root, path)));

export function makePlaceholders(folder: string): void {
  for (const name of PLACEHOLDERS) if (!statOf(join(folder, name))) mkdirSync(join(folder, name));
}

export const namesIn = (folder: string): string[] =>
  statOf(folder)?.isDirectory() ? readdirSync(folder) : [];

export function removeIfEmpty(path: string): void {
  if (statOf(path)?.isDirectory() && namesIn(path).length === 0) rmdirSync(path);
}

export function removePlaceholders(folder: string): void {
  const below = (name: string): string[] => namesIn(join(folder, name)).map((child) => join(name, child));
  for (const name of [...below(".claude"), ...below(".git"), ...PLACEHOLDERS]) {
    const path = join(folder, name);
    if (isEmptyAndReadOnly(statOf(path))) rmSync(path, { force: true });
    else if (basename(dirname(path)) !== ".git") removeIfEmpty(path);
  }
}
