import { readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Environment } from "../process/marker.js";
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
  return above(root)
    .filter((folder) => !found.has(folder))
    .flatMap((folder) => FILES.map((name) => join(folder, name)))
    .filter((file) => dirname(file) !== configDirectory(env))
    .flatMap((file) => {
      try {
        if (statSync(file).size > MAX_BYTES) return [];
        return `Contents of ${file} (instructions from a folder above the project):\n\n${decodeText(readFileSync(file))}`;
      } catch {
        return [];
      }
    });
}
