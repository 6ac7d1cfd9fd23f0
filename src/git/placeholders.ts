// To keep a file from being made, a sandbox mounts something over its name. That leaves an empty read-only
// file in the folder for as long as a command runs, and for good if the sandbox is killed.
import { readdirSync, rmdirSync, rmSync, type Stats } from "node:fs";
import { join } from "node:path";
import { isDirect } from "../process/disk.js";
import { statOf } from "./raw-path.js";

export const PLACEHOLDERS = [
  ...[".bash_profile", ".bashrc", ".profile", ".zprofile", ".zshrc", ".ripgreprc"],
  ...[".gitconfig", ".gitmodules", ".idea", ".vscode", ".mcp.json", ".claude"],
];

const isEmptyAndReadOnly = (stat: Stats | undefined): boolean =>
  stat !== undefined && stat.isFile() && stat.size === 0 && (stat.mode & 0o222) === 0;

export const isPlaceholder = (root: string, path: string): boolean =>
  path.split("/").some((name) => PLACEHOLDERS.includes(name)) && isEmptyAndReadOnly(statOf(join(root, path)));

export function removePlaceholders(folder: string): void {
  const below = (name: string): string[] =>
    statOf(join(folder, name))?.isDirectory()
      ? readdirSync(join(folder, name)).map((child) => join(name, child))
      : [];
  for (const path of [...PLACEHOLDERS, ...below(".claude"), ...below(".git")].map((name) =>
    join(folder, name),
  ))
    if (isEmptyAndReadOnly(statOf(path))) rmSync(path, { force: true });
  for (const name of [join(".claude", ".cc-writes"), ".claude"])
    if (
      isDirect(folder, join(folder, name)) &&
      statOf(join(folder, name))?.isDirectory() &&
      below(name).length === 0
    )
      rmdirSync(join(folder, name));
}
