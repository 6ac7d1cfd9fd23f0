import { someOf } from "../system/text.js";
import { fail, warning, type TaskEvent } from "../task/events.js";
import type { CliEvent } from "./cli-event.js";
import type { Launch } from "./launch.js";
import { builtInTools } from "./permissions.js";
import { SANDBOXED_TOOLS } from "./sandboxed.js";
import { isShell, parseRule } from "./tool-rules.js";
import { hooksSwitchedOff } from "./user-settings.js";
import { RECOMMENDED_CLI, isOlder, OLDEST_CLI, UPDATE_HINT } from "./version.js";

type Init = Extract<CliEvent, { type: "init" }>;

// Where a current CLI gives up by itself.
const MAX_REFUSALS = 9;

/** What this CLI cannot do of what was asked. */
export const unsupportedFeatures = (init: Init, launch: Launch): TaskEvent[] => [
  ...checkGoalSupport(init, launch),
  ...checkToolNames(init, launch),
  ...checkSandboxedTools(launch),
];

function checkGoalSupport({ version, commands }: Init, { goal, env, directory }: Launch): TaskEvent[] {
  if (goal === undefined || !isOlder(version, RECOMMENDED_CLI)) return [];
  const unavailable = (why: string): TaskEvent[] => [
    fail("goal_unavailable", `${why} Or use a prompt with verify.`),
  ];
  if (isOlder(version, OLDEST_CLI) && !commands?.includes("goal"))
    return unavailable(`Claude CLI ${version} has no /goal; it came in ${OLDEST_CLI}. ${UPDATE_HINT}`);
  // It would take the goal, do paid work, and never judge it.
  const off = hooksSwitchedOff(env, directory);
  if (off) return unavailable(`Goals need hooks. Remove ${off.key} from ${off.path}.`);
  return [
    warning({
      code: "old_cli",
      cause: `Claude CLI ${version} may report a goal that ended by its own turn cap as met. Read its reason, or use verify. ${UPDATE_HINT}`,
    }),
  ];
}

function checkSandboxedTools({ sandbox, allowedTools = [] }: Launch): TaskEvent[] {
  const off = sandbox ? allowedTools.filter((rule) => !SANDBOXED_TOOLS.includes(parseRule(rule).tool)) : [];
  return off.length > 0
    ? [
        warning({
          code: "tool_missing",
          cause: `A sandboxed task does not get ${someOf(off)}, which would work outside the sandbox.`,
        }),
      ]
    : [];
}

function checkToolNames({ version, tools }: Init, launch: Launch): TaskEvent[] {
  // The CLI lists Agent under its earlier name.
  const missing =
    launch.allowedTools &&
    builtInTools(launch)?.filter(
      (tool) => tool !== "Agent" && !tools.includes(tool) && !(isShell(tool) && tools.some(isShell)),
    );
  return missing?.length && version
    ? [
        warning({
          code: "tool_missing",
          cause: `Claude CLI ${version} offers no tool named ${missing.join(", ")}. Names are case-sensitive.`,
        }),
      ]
    : [];
}

/** An older CLI sends an idle model back for ever, at the user's cost, so we give up in its place. */
export function failOnEndlessRefusals(
  version: string,
  refusalsInARow: number,
  feedback: string,
  hasGoal: boolean,
): TaskEvent[] {
  if (refusalsInARow < MAX_REFUSALS || !isOlder(version, RECOMMENDED_CLI)) return [];
  const ended = `after ${MAX_REFUSALS} refusals in a row it was ended, since Claude CLI ${version} would go on for ever.`;
  if (feedback.includes("StructuredOutput"))
    return [fail("no_output", `It gave no output for output_schema, and ${ended}`)];
  return hasGoal ? [fail("goal_not_met", `The goal was not met, and ${ended}`)] : [];
}
