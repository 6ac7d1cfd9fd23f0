// What the daemon and its own clients agree on beside MCP. Commands load this, so it imports no tool.
import { join } from "node:path";

export const TASKS_URI = "orchestrator://tasks";
export const taskUri = (id: string): string => `${TASKS_URI}/${id}`;
export const promptUri = (id: string): string => `${taskUri(id)}/prompt`;
export const logUri = (id: string): string => `${taskUri(id)}/log`;
export const overviewUri = (withOlder: boolean): string =>
  `orchestrator://overview${withOlder ? "/all" : ""}`;

/** In a call's `_meta`, asks for the tool's data too. In a resource's notice, holds what has changed. */
export const DATA_KEY = "orchestrator/data";

/** Begins the method of each request that only a person's client may make. */
export const REQUEST_PREFIX = "orchestrator/";

// What `install`, the hooks and the daemon agree on about Cursor.

export const WORKSPACE_VARIABLE = "CLAUDE_ORCHESTRATOR_WORKSPACE";
export const RULE_FILE = join(".cursor", "rules", "claude-orchestrator.mdc");
export const HOOKS_FILE = join(".cursor", "hooks.json");

export const HOOK_COMMAND = "cursor-hook";
/** Finds our command in a hook, and in the JSON text of one. */
export const OUR_HOOK = /index\.[jt]s\\?["']? cursor-hook\b/;

/** The tools whose answers tell the hook which tasks a chat waits for, as patterns. */
export const WATCHED = {
  starts: "dispatch_(task|goal|parallel)|send_instruction|verify_task|land_tasks|merge_task",
  waits: "wait_for_tasks",
  shows: "get_task_(result|status)|get_report|stop_task|answer_task",
};

export const isCursor = (clientName = ""): boolean => /^cursor\b/i.test(clientName);

/** Stands in a prompt between a task's own words and those that its backlog has for every task. */
export const BEFORE_CONTEXT = "\n\n---\n\nWhat the backlog says of all its tasks:\n\n";
