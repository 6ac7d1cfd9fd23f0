import type { Environment } from "../system/process/environment.js";
import { shellWord } from "../system/text.js";

/** Our command, for a terminal that may not know of the client's home. */
export function ourCommand(env: Environment): string {
  const home = env["CLAUDE_ORCHESTRATOR_HOME"];
  return `${home ? `CLAUDE_ORCHESTRATOR_HOME=${shellWord(home)} ` : ""}claude-orchestrator`;
}
