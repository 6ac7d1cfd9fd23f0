import { readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { isInside } from "../process/disk.js";
import type { Environment } from "../process/marker.js";
import { mayRead } from "../sandbox/file-access.js";
import type { Sandbox } from "../sandbox/policy.js";
import { decodeText } from "../task/text.js";
import type { OwnFolder } from "./own-folder.js";
import { configDirectory } from "./user-settings.js";

const FILES = ["CLAUDE.md", join(".claude", "CLAUDE.md"), "CLAUDE.local.md"];
// A larger file is no set of instructions.
const MAX_BYTES = 1024 * 1024;

/** The folders above a path, outermost first. */
const above = (path: string): string[] =>
  dirname(path) === path ? [] : [...above(dirname(path)), dirname(path)];

/** The CLI reads instructions from every folder above its own. These are the ones that it would find only in the user's tree. */
export function parentInstructions({ root, path }: OwnFolder, env: Environment): string[] {
  const found = new Set(above(path));
  return contentsOf(
    filesIn(above(root).filter((folder) => !found.has(folder))).filter(
      (file) => dirname(file) !== configDirectory(env),
    ),
    "instructions from a folder above the project",
  );
}

/** A sandboxed CLI reads no settings, and so none of these either. The task may have made one a link to a secret. */
export function allInstructions(sandbox: Sandbox, directory: string, own: OwnFolder | undefined): string[] {
  const within = [...above(directory), directory];
  const folders = own
    ? [...above(own.root), ...within.filter((folder) => isInside(own.path, folder))]
    : within;
  const files = filesIn(folders).filter((file) => mayRead(sandbox, file));
  return contentsOf([join(configDirectory(sandbox.env), "CLAUDE.md"), ...files], "the user's instructions");
}

const filesIn = (folders: string[]): string[] =>
  folders.flatMap((folder) => FILES.map((name) => join(folder, name)));

const contentsOf = (files: string[], what: string): string[] =>
  files.flatMap((file) => {
    try {
      const stat = statSync(file);
      if (!stat.isFile() || stat.size > MAX_BYTES) return [];
      return `Contents of ${file} (${what}):\n\n${decodeText(readFileSync(file))}`;
    } catch {
      return [];
    }
  });
