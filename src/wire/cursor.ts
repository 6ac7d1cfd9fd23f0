// What `install`, the hooks and the daemon agree on about Cursor.
import { join } from "node:path";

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
