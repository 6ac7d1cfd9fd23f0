import { isAbsolute, relative } from "node:path";
import { asText, type Json } from "./json.js";

export const EDIT_TOOLS = ["Edit", "Write", "NotebookEdit", "MultiEdit"];

export const fileOf = (input: Json): string | undefined =>
  asText(input["file_path"]) ?? asText(input["notebook_path"]);

/** Relative where that is shorter to read: inside the directory. */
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
