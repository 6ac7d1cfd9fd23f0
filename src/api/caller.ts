import { statSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { locateCli } from "../agent/locate.js";
import { userHome } from "../agent/user-settings.js";
import { realPath } from "../system/disk.js";
import { messageOf, Refusal } from "../system/failure.js";
import { orNothing } from "../system/or-nothing.js";
import { localPath } from "../system/platform.js";
import { MARKER_VARIABLE, type Environment } from "../system/process/environment.js";
import { ancestorsOf } from "../system/process/process-table.js";
import { shellWord } from "../system/text.js";
import { CEILING_VARIABLE } from "../task/ceiling.js";
import type { Conversation } from "../task/conversation.js";
import type { Origin, TaskSpec } from "../task/events.js";
import type { Scheduler } from "../task/scheduler.js";
import type { TaskStore } from "../task/store/task-store.js";

/** The client behind a call. */
export interface Caller {
  origin: Origin;
  pid: number;
  cwd: string;
  env: Environment;
  /** Where else to look for the CLI: the login shell's PATH. */
  loginFolders?: string[];
  /** Why the login shell could not be read, if it could not. */
  loginFault?: string;
  project: string;
  /** False when `project` is only where an editor happened to start us. */
  isAnchored: boolean;
  isSubagent: () => boolean;
  /** Whether Cursor has our hooks for its project. */
  hasHooks?: () => boolean;
}

/** What a connection's hello says of it. */
export type Client = Omit<Caller, "project" | "isAnchored">;

/** The daemon as a caller with the limits of the client that dispatched the task. */
export const callerFor = ({ origin, project, clientCeiling, cli }: TaskSpec, env: Environment): Caller => ({
  origin,
  project,
  env: { ...env, [CEILING_VARIABLE]: clientCeiling, ...(cli && { CLAUDE_ORCHESTRATOR_CLAUDE: cli }) },
  cwd: project,
  pid: process.pid,
  isAnchored: true,
  isSubagent: () => false,
});

/** Whether the client runs inside one of our own tasks, whose markers begin with the prefix. */
export function isSubagent(
  store: TaskStore,
  prefix: string,
  { env, pid }: Pick<Caller, "env" | "pid">,
): boolean {
  const marker = env[MARKER_VARIABLE];
  if (marker?.startsWith(prefix) && store.live.has(marker.slice(prefix.length))) return true;
  // An MCP client may pass its servers a trimmed environment.
  const children = new Set([...store.live.values()].flatMap(({ state }) => state.child?.pid ?? []));
  return children.size > 0 && ancestorsOf(pid).some((ancestor) => children.has(ancestor));
}

export function cliOf({ env, cwd, loginFolders, loginFault }: Omit<Client, "origin" | "isSubagent">): string {
  try {
    return locateCli(env, cwd, loginFolders);
  } catch (error) {
    throw loginFault ? new Refusal("cli_not_found", `${loginFault} ${messageOf(error)}`) : error;
  }
}

export function refuseSubagent(caller: Caller): void {
  if (caller.isSubagent())
    throw new Refusal(
      "not_permitted",
      "A subagent cannot start or control tasks through this server. Do the work yourself, or say in your result what remains.",
    );
}

export function refuseBusy({ scheduler }: { scheduler: Scheduler }, { id, unfinished }: Conversation): void {
  if (unfinished)
    throw new Refusal("invalid_state", `Task ${unfinished.id} of this conversation has not ended.`, {
      next: [
        { do: "wait", task: unfinished.id },
        { do: "stop", task: unfinished.id },
      ],
    });
  if (scheduler.isAttached(id))
    throw new Refusal(
      "invalid_state",
      "A person is attached to this conversation. Try again once they have left it.",
    );
}

export const realDirectory = (path: string): string | undefined =>
  orNothing(() => (statSync(path).isDirectory() ? realPath(path) : undefined));

export function resolveDirectory(caller: Caller, given: string | undefined): string {
  const path = expandPath(given?.trim() ?? ".", caller.env);
  if (!isAbsolute(path) && !caller.isAnchored)
    throw new Refusal(
      "invalid_argument",
      `The project root is unknown: the server was started in ${caller.project}. Pass working_directory as the project's absolute path.`,
    );
  const whole = resolve(caller.project, path);
  const real = realDirectory(whole);
  if (real) return real;
  throw new Refusal(
    "invalid_argument",
    `working_directory ${whole} is not an existing directory. Create it, or pass another.`,
  );
}

export function expandPath(path: string, env: Environment): string {
  try {
    return localPath(path).replace(/^~(?=$|[\\/])/, () => userHome(env));
  } catch {
    throw new Refusal(
      "invalid_argument",
      `working_directory ${path} is not a local file URL. Pass a plain path.`,
    );
  }
}

/** Our command, for a terminal that may not know of the client's home. */
export function ourCommand(env: Environment): string {
  const home = env["CLAUDE_ORCHESTRATOR_HOME"];
  return `${home ? `CLAUDE_ORCHESTRATOR_HOME=${shellWord(home)} ` : ""}claude-orchestrator`;
}
