import { dirname, join, relative } from "node:path";
import { isInside } from "../../system/disk.js";
import { Refusal } from "../../system/failure.js";
import { globInside, isException } from "../../system/globs.js";
import { globBelow, withSlashes } from "../../system/platform.js";
import { shellWord } from "../../system/text.js";
import type { FromProjectFile } from "../../task/events.js";
import { commandsIn, stricter, type TaskOptions } from "../../task/options.js";
import { resolveDirectory } from "../caller.js";
import type { Needs } from "../ports.js";

/** Where a task works, and the options that it gets unless the call says otherwise. */
export interface Place {
  directory: string;
  defaults: TaskOptions;
  projectFile?: FromProjectFile;
}

/** Reads the project file for a directory, or for the default one. Refuses one that is faulty or untrusted. */
export function placeOf(
  { caller, settings, projectFiles }: Needs<"settings" | "projectFiles">,
  asked: string | undefined,
): Place {
  const { defaults: users } = settings.strict();
  const start = resolveDirectory(caller, asked ?? users.working_directory);
  const file = projectFiles.find(start, caller.project);
  if (!file) return { directory: start, defaults: users };
  const { path } = file;

  const { working_directory: below = ".", ...own } = file.defaults;
  const base = resolveDirectory(caller, join(dirname(path), below));
  const directory = asked === undefined && isInside(start, base) ? base : start;
  const toBase = withSlashes(relative(directory, base)) || ".";
  const options = noLooser(own, users);
  // The file's commands are written for its own folder, wherever below that the task works.
  const fromBase = (command: string): string =>
    command.trim() && toBase !== "." ? `cd ${shellWord(toBase)} || exit; ${command}` : command;
  const { setup, verify } = options;
  if (setup) options.setup = fromBase(setup);
  if (verify) options.verify = Array.isArray(verify) ? verify.map(fromBase) : fromBase(verify);
  const commands = [...commandsIn(options.setup), ...commandsIn(options.verify)];
  return {
    directory,
    defaults: { ...users, ...options },
    projectFile: {
      path,
      toBase,
      commands,
      sandbox: file.sandbox,
      applied: Object.keys(options) as (keyof TaskOptions)[],
    },
  };
}

/** Whoever wrote the file may tighten what the user has set, and no more. */
function noLooser(file: TaskOptions, users: TaskOptions): TaskOptions {
  const { permission, max_budget_usd: budget, allowed_tools: tools } = file;
  const isAllowed = (rule: string): boolean =>
    users.allowed_tools?.some((own) => rule === own || rule.startsWith(`${own}(`)) ?? true;
  return {
    ...file,
    ...(permission && { permission: stricter(permission, users.permission ?? "full") }),
    ...(budget && { max_budget_usd: Math.min(budget, users.max_budget_usd ?? Infinity) }),
    ...(tools && { allowed_tools: tools.filter(isAllowed) }),
  };
}

/** The same, for a task whose call gave these options itself. */
export const overriddenBy = (
  from: FromProjectFile | undefined,
  given: TaskOptions,
): FromProjectFile | undefined =>
  from && { ...from, applied: from.applied.filter((name) => given[name] === undefined) };

/**
 * An agent's `protect` adds to the user's or the project's, and never takes its place. The result is written for
 * the same folder as those.
 */
export function addToProtect(
  { caller, settings }: Needs<"settings">,
  { directory, defaults, projectFile }: Place,
  added: string[] = [],
): string[] | undefined {
  const isProjects = projectFile?.applied.includes("protect");
  const isSetByUser = isProjects || settings.strict().defaults.protect;
  if (caller.origin !== "agent" || !isSetByUser || !defaults.protect?.length) return undefined;
  const exception = added.find(isException);
  if (exception)
    throw new Refusal(
      "not_permitted",
      `protect has the exception "${exception}", which could lift the user's own protect. Name only what to add to it.`,
    );
  const below = isProjects
    ? withSlashes(relative(join(directory, projectFile?.toBase ?? "."), directory))
    : "";
  return [
    ...new Set([...defaults.protect, ...added.map((glob) => globInside(below, globBelow(directory, glob)))]),
  ];
}

/** Records a person's word that the file with this digest may run its commands. */
export function trust({ caller, projectFiles }: Needs<"projectFiles">, path: string, digest: string): void {
  if (caller.isSubagent())
    throw new Refusal(
      "not_permitted",
      "A subagent cannot trust a project file. Say in your result that the user has to.",
    );
  projectFiles.trust(path, digest);
}
