import { createRequire } from "node:module";
import { messageOf, Refusal } from "../system/failure.js";
import type { Environment } from "../system/process/environment.js";
import type { TaskOptions } from "../task/options.js";
import type { Json } from "./json.js";
import type { OwnFolder } from "./own-folder.js";
import { permissionArgs, type Limits } from "./permissions.js";
import { sandboxEnvironment } from "./sandboxed.js";
import { UNATTENDED_SETTINGS } from "./user-settings.js";

/** Everything that decides how one CLI process is started. */
export interface Launch extends Limits {
  cli: string;
  session: string;
  resume: boolean;
  sessionCostUsd?: number;
  goal?: string;
  ownFolder?: OwnFolder;
  options: Pick<
    TaskOptions,
    "model" | "fallback_model" | "effort" | "max_turns" | "max_budget_usd" | "output_schema"
  >;
  /** A file, so that the text shows in no process list. */
  systemPromptFile?: string;
  /** A resumed session otherwise keeps the system prompt that it began with. */
  renewSystemPrompt?: boolean;
}

export const RENEW_FLAG = "--system-prompt-snapshot";

// Joined by "=", so that a value that begins with "-" stays a value.
const flag = (name: string, value: string | number | undefined): string[] =>
  value === undefined ? [] : [`${name}=${value}`];

export function argsOf(launch: Launch): string[] {
  const { options } = launch;
  return [
    ...["-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"],
    // On older CLIs the echo is the only sign that a message was read.
    "--replay-user-messages",
    ...[launch.resume ? "--resume" : "--session-id", launch.session],
    ...permissionArgs(launch),
    ...flag("--model", options.model),
    ...flag("--fallback-model", options.fallback_model),
    ...flag("--effort", options.effort),
    ...flag("--max-turns", options.max_turns),
    ...flag("--max-budget-usd", options.max_budget_usd),
    ...flag("--json-schema", options.output_schema && JSON.stringify(schemaForCli(options.output_schema))),
    ...flag("--append-system-prompt-file", launch.systemPromptFile),
    ...(launch.renewSystemPrompt ? [RENEW_FLAG, "off"] : []),
  ];
}

// These variables would make the CLI think that it is part of our client's own Claude session.
const NESTING_VARIABLE = /^(CLAUDECODE|CLAUDE_CODE_(ENTRYPOINT|SSE_PORT|SESSION_ID|CHILD_SESSION))$/;

export const withoutNesting = (env: Environment): Environment =>
  Object.fromEntries(Object.entries(env).filter(([name]) => !NESTING_VARIABLE.test(name)));

export const environmentOf = ({ env, directory, permission, sandbox }: Launch): Environment => ({
  ...withoutNesting(sandbox ? sandboxEnvironment(sandbox) : env),
  ...UNATTENDED_SETTINGS.env,
  PWD: directory,
  // Otherwise even `git status` rewrites the index.
  ...(permission === "read_only" && { GIT_OPTIONAL_LOCKS: "0" }),
});

/** The CLI knows only draft 7, and rejects a schema that so much as names another. */
const schemaForCli = (schema: Json): Json => ({ ...schema, $schema: undefined });

/**
 * Compiles it as the CLI will, so that a mistake shows at dispatch; older CLIs ignore a bad schema and do the
 * paid work.
 */
export function checkOutputSchema(schema: Json): void {
  // Loaded here, since few tasks have a schema and every start would pay for it.
  const { Ajv } = createRequire(import.meta.url)("ajv") as typeof import("ajv");
  try {
    new Ajv({ validateFormats: false, logger: false }).compile(
      JSON.parse(JSON.stringify(schemaForCli(schema))) as Json,
    );
  } catch (error) {
    throw new Refusal(
      "invalid_argument",
      `output_schema is not a valid JSON Schema of draft 7: ${messageOf(error)}. Correct it.`,
    );
  }
  if (schema["type"] !== undefined && schema["type"] !== "object")
    throw new Refusal(
      "invalid_argument",
      'output_schema must have "type": "object", as the API requires. Wrap it: {"type":"object","properties":{"value":…}}.',
    );
}
