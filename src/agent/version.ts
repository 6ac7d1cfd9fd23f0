// The CLI's releases, and what to do when one lacks a feature that a task needs.
import { compareVersions } from "../system/release.js";
import { someOf } from "../system/text.js";
import { fail, warning, type TaskEvent } from "../task/events.js";
import type { CliEvent } from "./cli-event.js";
import type { Launch } from "./launch.js";
import { builtInTools } from "./permissions.js";
import { SANDBOXED_TOOLS } from "./sandboxed.js";
import { isShell, parseRule } from "./tools.js";
import { hooksSwitchedOff } from "./user-settings.js";

/** The first release with `/goal`, and the oldest that the tests run against. */
export const OLDEST_CLI = "2.1.139";

/** From this release on, goal verdicts are complete and cost totals span a resume. */
export const RECOMMENDED_CLI = "2.1.358";

/** The oldest release known to obey all of our sandbox settings, and so to hide its key from commands. */
export const LOWEST_SANDBOX_CLI = "2.1.358";

/** False for a version that cannot be read. */
export const isOlder = (version: string, than: string): boolean =>
  /^\d/.test(version) && compareVersions(version, than) < 0;

export const UPDATE_HINT = "Run `claude update`.";

type Init = Extract<CliEvent, { type: "init" }>;

// A current CLI gives up by itself after this many refusals in a row by a stop hook.
const MAX_REFUSALS = 9;

/** What this CLI cannot do of what was asked. */
export const unsupportedFeatures = (init: Init, launch: Launch): TaskEvent[] => [
  ...checkGoalSupport(init, launch),
  ...missingTools(init, launch).map((cause) => warning({ code: "tool_missing", cause })),
];

function checkGoalSupport({ version, commands }: Init, { goal, env, directory }: Launch): TaskEvent[] {
  if (goal === undefined || !isOlder(version, RECOMMENDED_CLI)) return [];
  const unavailable = (why: string): TaskEvent[] => [
    fail("goal_unavailable", `${why} Or use a prompt with verify.`),
  ];
  if (isOlder(version, OLDEST_CLI) && !commands?.includes("goal"))
    return unavailable(`Claude CLI ${version} has no /goal; it came in ${OLDEST_CLI}. ${UPDATE_HINT}`);
  // With hooks off, an older CLI accepts the goal and does paid work, but never judges it.
  const off = hooksSwitchedOff(env, directory);
  if (off) return unavailable(`Goals need hooks. Remove ${off.key} from ${off.path}.`);
  return [
    warning({
      code: "old_cli",
      cause: `Claude CLI ${version} may report a goal that ended by its own turn cap as met. Read its reason, or use verify. ${UPDATE_HINT}`,
    }),
  ];
}

/** Why the subagent does not get some of its `allowed_tools`. */
function missingTools({ version, tools }: Init, launch: Launch): string[] {
  const { allowedTools, sandbox } = launch;
  if (!allowedTools) return [];
  // The CLI lists Agent under its earlier name.
  const unknown = (builtInTools(launch) ?? []).filter(
    (tool) => tool !== "Agent" && !tools.includes(tool) && !(isShell(tool) && tools.some(isShell)),
  );
  const off = sandbox ? allowedTools.filter((rule) => !SANDBOXED_TOOLS.includes(parseRule(rule).tool)) : [];
  const causes: string[] = [];
  if (unknown.length > 0 && version)
    causes.push(
      `Claude CLI ${version} offers no tool named ${unknown.join(", ")}. Names are case-sensitive.`,
    );
  if (off.length > 0)
    causes.push(`A sandboxed task does not get ${someOf(off)}, which would work outside the sandbox.`);
  return causes;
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
