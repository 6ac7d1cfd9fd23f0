// What `install`, the hooks and the daemon agree on about Cursor.
import { join } from "node:path";

export const WORKSPACE_VARIABLE = "CLAUDE_ORCHESTRATOR_WORKSPACE";
export const RULE_FILE = join(".cursor", "rules", "claude-orchestrator.mdc");
export const HOOKS_FILE = join(".cursor", "hooks.json");

export const HOOK_COMMAND = "cursor-hook";
/** Finds our command in a hook, and in the JSON text of one. */
export const OUR_HOOK = /index\.[jt]s\\?["']? cursor-hook\b/;

export const isCursor = (clientName = ""): boolean => /^cursor\b/i.test(clientName);
