// The server's instructions for an editor's agent, which depend on whether our rule and hooks are installed.
import { existsSync, readFileSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";
import { asObject, asText, parseObject } from "../agent/json.js";
import { userHome } from "../agent/user-settings.js";
import type { Caller } from "../api/caller.js";
import { HOOKS_FILE, isCursor, OUR_HOOK, RULE_FILE, WORKSPACE_VARIABLE } from "../api/protocol.js";
import { realPath } from "../system/disk.js";
import { orNothing } from "../system/or-nothing.js";
import { PACKAGE_URL } from "../system/release.js";
import { decodeText } from "../system/text.js";
import type { Hello } from "./greeting.js";
import { parseJsonc } from "./settings/jsonc.js";

const SHORT =
  "Hands coding work to Claude CLI subagents that run in the background at the user's cost. A subagent sees nothing of this chat: " +
  "give it the whole context. Hand over a plan with dispatch_parallel: a verify command for each task, and land to get one checked result. " +
  "Then wait_for_tasks (do not poll); after any absence, get_report. Only status completed is a success. Tasks outlive this session. " +
  "A project's .claude-orchestrator.json supplies options such as setup and verify: a dispatch's answer lists those that apply, so do not repeat them.";

const textOf = (path: string): string => orNothing(() => decodeText(readFileSync(path))) ?? "";

const RULE = textOf(join(fileURLToPath(PACKAGE_URL), RULE_FILE)).replace(/^---.*?---\s*/s, "");

/** Cursor has no file for a global rule. A project that has ours need not pay for it twice. */
export function instructionsFor({ env, cwd }: Hello, initialize: string): string {
  const client = asObject(asObject(parseObject(initialize)?.["params"])["clientInfo"]);
  if (!isCursor(asText(client["name"])) && !env[WORKSPACE_VARIABLE]) return SHORT;
  const hasRule = [env[WORKSPACE_VARIABLE], cwd].some(
    (folder) => folder && existsSync(join(folder, RULE_FILE)),
  );
  return hasRule ? SHORT : RULE || SHORT;
}

export const hasHooks = ({ env, project }: Caller, home: string): boolean =>
  [userHome(env), project].some((folder) => hooksIn(folder, home, userHome(env)) === "working");

const wordsOf = (command: string): string[] =>
  (command.match(/(?:'[^']*'|"[^"]*"|\\'|[^\s'"])+/g) ?? []).map((word) =>
    word.replace(/'([^']*)'|"([^"]*)"|\\(')/g, "$1$2$3"),
  );

function ourCommandsIn(folder: string): (string | undefined)[] {
  const { hooks } = parseJsonc(textOf(join(folder, HOOKS_FILE))) as {
    hooks: Record<string, { command: string }[] | undefined>;
  };
  return ["afterMCPExecution", "stop"].map(
    (event) => hooks[event]?.find(({ command }) => OUR_HOOK.test(command))?.command,
  );
}

/** Whether the folder's .cursor has our hooks, and whether they could wake a chat for the tasks of this home. */
export function hooksIn(folder: string, home: string, userHome: string): "absent" | "broken" | "working" {
  const commands = orNothing(() => ourCommandsIn(folder));
  if (!commands?.some(Boolean)) return "absent";
  const works = (command = ""): boolean => {
    const [node = "", script = "", , named = join(userHome, ".claude-orchestrator")] = wordsOf(command);
    return (
      (!isAbsolute(node) || existsSync(node)) && existsSync(script) && realPath(named) === realPath(home)
    );
  };
  return commands.every((command) => works(command)) ? "working" : "broken";
}
