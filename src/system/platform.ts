// What differs between systems in names and paths. Each takes the platform, so that all can be tested on any.
import { win32 } from "node:path";
import { fileURLToPath } from "node:url";
import { shellWord } from "./text.js";

export type Platform = NodeJS.Platform;

/**
 * A path as this system's programs take it. On Windows models and editors send `/c:/Proj`, and Git's bash
 * `/c/Proj`.
 */
export function localPath(given: string, platform: Platform = process.platform): string {
  const windows = platform === "win32";
  const path = given.startsWith("file:") ? fileURLToPath(given, { windows }) : given;
  return windows ? path.replace(/^[\\/]([a-z]):?(?:[\\/]|$)/i, "$1:/") : path;
}

/** Puts the home folder in place of a leading `~`. */
export const expandHome = (path: string, home: string): string =>
  /^~($|\/)/.test(withSlashes(path)) ? home + path.slice(1) : path;

/**
 * With forward slashes, as git and globs have it. Elsewhere than on Windows a backslash is part of a name, or
 * an escape.
 */
export const withSlashes = (path: string, platform: Platform = process.platform): string =>
  platform === "win32" ? path.replaceAll("\\", "/") : path;

/** An absolute path as the CLI's permission rules spell it: `//home/me`, or `//c/Proj`. */
export const rulePath = (path: string, platform: Platform = process.platform): string =>
  platform === "win32"
    ? `/${withSlashes(path, platform).replace(/^([a-z]):/i, (_, drive: string) => `/${drive.toLowerCase()}`)}`
    : `/${path}`;

/**
 * A glob for the files below a directory. An absolute one would match nothing in a worktree, and so protect
 * nothing.
 */
export function globBelow(directory: string, given: string, platform: Platform = process.platform): string {
  const [, mark = "", rest = ""] = /^(!?)(.*)$/s.exec(withSlashes(given, platform)) ?? [];
  const glob = /^\/[a-z]:/i.test(rest) ? localPath(rest, platform) : rest;
  const start = `${withSlashes(directory, platform)}/`;
  const fold = (text: string): string => (platform === "linux" ? text : text.normalize().toLowerCase());
  const depth = start.split("/").length - 1;
  return mark + (fold(glob).startsWith(fold(start)) ? `./${glob.split("/").slice(depth).join("/")}` : glob);
}

/** Where Git for Windows keeps its bash, given one of its `git.exe`. The one on PATH may be WSL's. */
export const bashesBeside = (git: string): string[] =>
  ["..", "../.."].map((up) => win32.join(win32.dirname(git), up, "bin", "bash.exe"));

/** A program and its arguments as one line for the system's shell. */
export function commandLine(words: string[], platform: Platform = process.platform): string {
  if (platform !== "win32") return words.map(shellWord).join(" ");
  // Cursor puts PowerShell's `&` before a command that begins with a quote.
  return words.map((word) => (/^[\w-]+$/.test(word) ? word : `"${word}"`)).join(" ");
}
