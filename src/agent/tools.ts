import { isAbsolute, relative, resolve } from "node:path";
import { realPath } from "../system/disk.js";
import { globPattern } from "../system/globs.js";
import { rulePath, withSlashes, type Platform } from "../system/platform.js";
import { asText, type Json } from "./json.js";

export const EDIT_TOOLS = ["Edit", "Write", "NotebookEdit", "MultiEdit"];

export const fileOf = (input: Json): string | undefined =>
  asText(input["file_path"]) ?? asText(input["notebook_path"]);

/** A path relative to the directory if it is inside it, and otherwise unchanged. */
export function shortPath(path: string, directory: string): string {
  if (!isAbsolute(path)) return path;
  const inside = relative(directory, path);
  return inside === "" || /^\.\.([\\/]|$)/.test(inside) ? path : inside;
}

const SUBJECT_FIELDS = ["command", "pattern", "url", "query", "description", "skill", "path"];

/** The one input that tells a reader what a tool call is about. */
export function subjectOf(input: Json, directory: string): string | undefined {
  const file = fileOf(input);
  if (file !== undefined) return shortPath(file, directory);
  for (const field of SUBJECT_FIELDS) if (typeof input[field] === "string") return input[field];
  return Object.values(input).find((value) => typeof value === "string");
}

export function describeTool(name: string, input: Json, directory: string): string {
  const subject = subjectOf(input, directory);
  return subject ? `${name}: ${subject}` : name;
}

/** `Bash(npm test:*)` is the tool `Bash` with the scope `npm test:*`. */
export interface ToolRule {
  tool: string;
  scope?: string;
}

export function parseRule(text: string): ToolRule {
  const [, tool = text, scope] = /^([^(]+)(?:\((.*)\))?$/s.exec(text) ?? [];
  return { tool: tool === "Task" ? "Agent" : tool, scope: scope === "*" ? undefined : scope };
}

export const formatRule = ({ tool, scope }: ToolRule): string =>
  scope === undefined ? tool : `${tool}(${scope})`;

export const isShell = (tool: string): boolean => tool === "Bash" || tool === "PowerShell";

/** On Windows the CLI's shell tool is often PowerShell, which a rule for Bash does not touch. */
export const forEachShell = (rules: string[], platform: Platform = process.platform): string[] =>
  platform === "win32"
    ? [...new Set(rules.flatMap((rule) => [rule, rule.replace(/^Bash(?=\(|$)/, "PowerShell")]))]
    : rules;

export interface Place {
  directory: string;
  home: string;
}

/** Whether the rules cover a call. Where in doubt, they do not. */
export function covers(rules: ToolRule[], tool: string, input: Json, place: Place): boolean {
  const name = parseRule(tool).tool;
  const own = rules.filter(
    (rule) =>
      matchesWildcard(rule.tool, name) ||
      (rule.tool.startsWith("mcp__") && name.startsWith(`${rule.tool}__`)),
  );
  if (own.some((rule) => rule.scope === undefined)) return true;
  const scopes = own.flatMap((rule) => rule.scope ?? []);
  if (isShell(name)) return coversCommand(scopes, asText(input["command"]) ?? "");
  const url = asText(input["url"]);
  if (url !== undefined)
    return (
      URL.canParse(url) && scopes.some((scope) => matchesWildcard(scope, `domain:${new URL(url).hostname}`))
    );
  const file = fileOf(input);
  return file !== undefined && scopes.some((scope) => coversFile(scope, file, place));
}

/** `*` stands for any text. Not a regular expression, which many stars would make take for ever. */
function matchesWildcard(pattern: string, text: string): boolean {
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined) return text === first;
  let at = first.length;
  for (const part of rest) at = text.includes(part, at) ? text.indexOf(part, at) + part.length : Infinity;
  return text.startsWith(first) && text.endsWith(last) && at <= text.length - last.length;
}

function coversCommand(scopes: string[], command: string): boolean {
  const plain = command.replaceAll(" 2>&1", "");
  if (/[`<>]|\$\(/.test(plain)) return false;
  const parts = plain
    .split(/[;&|\n]+/)
    .map((part) => part.trim())
    .filter(Boolean);
  const matches = (scope: string, part: string): boolean => {
    const prefix = /^(.*)[: ]\*$/s.exec(scope)?.[1];
    return prefix === undefined ? matchesWildcard(scope, part) : matchesWildcard(`${prefix} *`, `${part} `);
  };
  return parts.length > 0 && parts.every((part) => scopes.some((scope) => matches(scope, part)));
}

function coversFile(scope: string, file: string, { directory, home }: Place): boolean {
  const [, anchor = "", glob = ""] = /^(\/\/|~\/|\.?\/)?(.*)$/s.exec(scope) ?? [];
  const base = anchor === "~/" ? home : directory;
  const whole = realPath(resolve(directory, file));
  const path = anchor === "//" ? rulePath(whole).slice(2) : withSlashes(relative(realPath(base), whole));
  const pattern = anchor === "" && !glob.includes("/") ? `**/${glob}` : glob;
  return !path.startsWith("../") && !isAbsolute(path) && globPattern(pattern)(path);
}
