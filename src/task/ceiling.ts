import { Refusal } from "../system/failure.js";
import type { Environment } from "../system/process/environment.js";
import { commandsIn, type Permission, PERMISSIONS, stricter, type TaskOptions } from "./options.js";
import type { Settings } from "./settings.js";

// The ceiling is the freest permission that a task may have: the user's `max_permission`.

export const CEILING_VARIABLE = "CLAUDE_ORCHESTRATOR_MAX_PERMISSION";

export function clientCeiling(env: Environment): Permission {
  const value = env[CEILING_VARIABLE]?.trim().toLowerCase() || "full";
  const level = PERMISSIONS.find((permission) => permission === value);
  if (level) return level;
  throw new Refusal(
    "invalid_argument",
    `${CEILING_VARIABLE} is "${value}". Set it to one of ${PERMISSIONS.join(", ")}, or unset it.`,
  );
}

export const ceilingFor = (settings: Settings, env: Environment): Permission =>
  stricter(settings.max_permission, clientCeiling(env));

/** A level that was asked for must fit under the ceiling; one that is only inherited is lowered to it. */
export function permissionUnder(
  ceiling: Permission,
  asked: Permission | undefined,
  inherited: Permission | undefined,
): Permission {
  if (asked === undefined) return stricter(inherited ?? "full", ceiling);
  if (stricter(asked, ceiling) === asked) return asked;
  throw new Refusal(
    "not_permitted",
    `permission "${asked}" is above the user's max_permission, "${ceiling}". Leave permission out; only the user can raise the ceiling.`,
  );
}

/** Whether the ceiling forbids a shell command: it would run unasked, and the user has not set or trusted it. */
export const isForeignCommand = (
  option: "verify" | "setup",
  options: TaskOptions,
  ceiling: Permission,
  { defaults }: Settings,
  trusted: string[] = [],
): boolean =>
  stricter(ceiling, "ask") === ceiling &&
  commandsIn(options[option]).some(
    (command) => ![...commandsIn(defaults[option]), ...trusted].includes(command),
  );

export function refuseForeignCommands(
  options: TaskOptions,
  ceiling: Permission,
  settings: Settings,
  trusted: string[] | undefined,
): void {
  for (const option of ["verify", "setup"] as const)
    if (isForeignCommand(option, options, ceiling, settings, trusted))
      throw new Refusal(
        "not_permitted",
        `${option} is a shell command, and under max_permission "${ceiling}" only the user's own runs: defaults.${option} in config.json or in a trusted project file. Leave it out, or pass "" to drop an inherited one.`,
      );
}
