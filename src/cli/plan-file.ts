import { createReadStream } from "node:fs";
import { parse } from "node:path";
import { asObject, isObject, type Json } from "../agent/json.js";
import type { Preview } from "../api/start/preview.js";
import { parseJsonc } from "../daemon/settings/jsonc.js";
import { messageOf, Refusal } from "../system/failure.js";
import { readBacklog, type BacklogTask } from "./backlog.js";
import { readText } from "./command.js";

interface PlanFile {
  /** The arguments of `dispatch_parallel`. */
  plan: Json;
  /** Its tasks, if it is Markdown. */
  backlog?: BacklogTask[];
}

/** `options` go over the plan's defaults, and `branch` over its branch. */
export async function readPlan(file: string, options: Json, branch: string | undefined): Promise<PlanFile> {
  const { plan, backlog } = await parsePlan(file).catch((error: unknown) => {
    throw new Refusal(
      "invalid_argument",
      `The plan ${file} cannot be used: ${messageOf(error).replace(/\.$/, "")}.`,
    );
  });
  const over = (key: string, values: Json): Json => {
    const given = Object.entries(values).filter(([, value]) => value !== undefined);
    return given.length > 0 ? { [key]: { ...asObject(plan[key]), ...Object.fromEntries(given) } } : {};
  };
  return { plan: { ...plan, ...over("defaults", options), ...over("land", { branch }) }, backlog };
}

async function parsePlan(file: string): Promise<PlanFile> {
  const text = await readText(file === "-" ? process.stdin : createReadStream(file), "file");
  const { name, ext } = parse(file);
  if (/^\.(md|markdown)$/i.test(ext)) {
    const backlog = readBacklog(text);
    return { plan: { tasks: backlog, land: { branch: name.trim().replace(/\s+/g, "-") } }, backlog };
  }
  if (!/^\s*[{/]/.test(text))
    throw new Error('it must be an object such as {"tasks": [{"prompt": "…"}]}, or Markdown in a .md file');
  const plan = parseJsonc(text);
  if (isObject(plan)) return { plan };
  throw new Error('it must be an object such as {"tasks": [{"prompt": "…"}]}');
}

/** A backlog that is run again must not pay for what an earlier run has done, or is doing. */
export function withoutTwins(backlog: BacklogTask[], { tasks }: Preview): BacklogTask[] {
  const twinOf = (name: string): Preview["tasks"][number]["twin"] =>
    tasks.find((task) => task.name === name)?.twin;
  return backlog
    .filter(({ name }) => !twinOf(name))
    .map((task) => ({
      ...task,
      after: task.after.flatMap((name) => {
        const twin = twinOf(name);
        return !twin ? name : twin.place === "branch" || twin.place === "base" ? [] : twin.task_id;
      }),
    }));
}
