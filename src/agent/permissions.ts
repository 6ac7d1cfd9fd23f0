import type { Environment } from "../system/process/environment.js";
import type { Sandbox } from "../system/sandbox/policy.js";
import type { Permission } from "../task/options.js";
import type { ToolRequest } from "./cli-event.js";
import { sandboxArgs, SANDBOXED_TOOLS } from "./sandboxed.js";
import { covers, EDIT_TOOLS, forEachShell, formatRule, isShell, parseRule, type ToolRule } from "./tools.js";
import { settingsFiles, UNATTENDED_SETTINGS, userHome, userRules } from "./user-settings.js";

export const QUESTION_TOOL = "AskUserQuestion";
const READING_TOOLS = forEachShell(["Read", "Grep", "Glob", "Bash", QUESTION_TOOL]);
const ESCAPING_TOOLS = [
  // These would change the permission mode, or move the work to where no diff looks.
  ...["EnterPlanMode", "ExitPlanMode", "EnterWorktree"],
  // With `-p` the CLI exits, so a scheduled wake-up never happens.
  ...["ScheduleWakeup", "CronCreate"],
  // These reach the user's other Claude sessions, with no prompt.
  ...["SendMessage", "ListAgents"],
];

export interface Limits {
  permission: Permission;
  allowedTools?: string[];
  directory: string;
  /** Other places whose Claude settings apply: the project, and what a worktree mirrors. */
  settingsDirectories: string[];
  env: Environment;
  /** With permission "sandboxed". */
  sandbox?: Sandbox;
}

export const isRestricted = ({ permission, allowedTools }: Limits): boolean =>
  permission !== "full" || allowedTools !== undefined;

const isMcp = ({ tool }: ToolRule): boolean => tool.startsWith("mcp__");
const isEdit = ({ tool }: ToolRule): boolean => EDIT_TOOLS.includes(tool);
const rulesOf = (limits: Limits): ToolRule[] | undefined =>
  limits.allowedTools && forEachShell(limits.allowedTools).map(parseRule);

/** Whether Read is limited to some paths. We must enforce that, since the CLI allows every Read in its directory. */
function scopesReads(rules: ToolRule[] | undefined): boolean {
  const reads = rules?.filter(({ tool }) => tool === "Read") ?? [];
  return reads.length > 0 && reads.every(({ scope }) => scope !== undefined);
}

/** The built-in tools that the subagent gets, or undefined for all of them. */
export function builtInTools(limits: Limits): string[] | undefined {
  const named = rulesOf(limits)
    ?.filter((rule) => !isMcp(rule))
    .map(({ tool }) => tool);
  if (limits.permission === "read_only") return READING_TOOLS.filter((tool) => named?.includes(tool) ?? true);
  if (limits.permission === "sandboxed")
    return SANDBOXED_TOOLS.filter((tool) => named?.includes(tool) ?? true);
  return named && [...new Set(named)];
}

export function permissionArgs(limits: Limits): string[] {
  const prompts = ["--permission-prompt-tool", "stdio", `--disallowedTools=${ESCAPING_TOOLS.join(",")}`];
  const files = settingsFiles(limits.env, [limits.directory, ...limits.settingsDirectories]);
  const deny = forEachShell(userRules(files, "deny"));
  if (limits.permission === "sandboxed") {
    if (!limits.sandbox) throw new Error("A sandboxed task has no sandbox.");
    return [...prompts, ...sandboxArgs(limits.sandbox, deny, builtInTools(limits) ?? [])];
  }
  // A worktree lacks the project's ignored settings.local.json, and older CLIs do not look for it elsewhere.
  const denials = ["--settings", JSON.stringify({ ...UNATTENDED_SETTINGS, permissions: { deny } })];
  if (!isRestricted(limits)) return ["--dangerously-skip-permissions", ...prompts, ...denials];

  const rules = rulesOf(limits);
  const tools = builtInTools(limits);
  const allow = allowRules(limits.permission, rules);
  // "Managed rules only" disables all of the user's rules, so their deny and ask rules are copied in here.
  const permissions = {
    allow,
    deny: [...ESCAPING_TOOLS, ...deny],
    ask: [
      ...(scopesReads(rules) ? ["Read"] : []),
      ...(limits.permission === "full" ? [] : forEachShell(userRules(files, "ask"))),
    ],
    disableBypassPermissionsMode: "disable",
  };
  const keepsMcp = limits.permission !== "read_only" && (rules?.some(isMcp) ?? true);
  return [
    // Every release takes "default"; only newer ones know its other name, "manual".
    ...["--permission-mode", "default", ...prompts],
    ...["--managed-settings", JSON.stringify({ allowManagedPermissionRulesOnly: true, permissions })],
    ...[
      "--settings",
      JSON.stringify({ ...UNATTENDED_SETTINGS, sandbox: { autoAllowBashIfSandboxed: false } }),
    ],
    // For a CLI that drops the managed settings.
    ...allow.map((rule) => `--allowedTools=${rule}`),
    ...(tools ? [`--tools=${tools.join(",")}`] : []),
    ...(keepsMcp ? [] : ["--strict-mcp-config"]),
  ];
}

function allowRules(permission: Permission, rules: ToolRule[] | undefined): string[] {
  if (permission === "read_only") return [];
  if (permission === "full") return (rules ?? []).map(formatRule);
  const edits = rules?.filter(isEdit) ?? [{ tool: "Edit" }];
  if (edits.length > 0 && edits.every(({ scope }) => scope === undefined)) return ["Edit(./**)"];
  // An Edit rule applies to every editing tool, so only paths inside the directory are allowed without asking.
  return edits.flatMap(({ scope }) =>
    scope === undefined || /^[/~]|\.\./.test(scope) ? [] : `Edit(${scope})`,
  );
}

/** Decides on a tool call that the CLI's own rules did not allow. */
export function decideToolRequest(
  { tool, input, safetyConcern }: ToolRequest,
  limits: Limits,
): "allow" | "deny" | "ask" {
  if (tool === QUESTION_TOOL) return "ask";
  const rules = rulesOf(limits);
  const place = { directory: limits.directory, home: userHome(limits.env) };
  if (rules && !covers(rules, tool, input, place)) return "deny";
  if (tool === "Read" && scopesReads(rules) && covers([{ tool, scope: "./**" }], tool, input, place))
    return "allow";
  if (limits.permission === "read_only") return "deny";
  if (limits.permission === "sandboxed") return "allow";
  if (limits.permission === "ask") return "ask";
  // With prompts skipped the CLI still asks, for the user's ask rules or its own safety checks. Nobody waits to
  // answer the latter.
  if (!rules) return safetyConcern === undefined ? "ask" : "deny";
  // The CLI's shell parser has already found that the command matches no scoped rule, and we defer to it.
  return isShell(tool) && !rules.some((rule) => rule.tool === tool && rule.scope === undefined)
    ? "deny"
    : "allow";
}
