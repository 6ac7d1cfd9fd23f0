import { createHash } from "node:crypto";
import type { Environment } from "../process/marker.js";
import { configDirectory } from "./user-settings.js";

/** Equal for environments that draw on the same usage limit. */
export function accountOf(env: Environment): string {
  const credential =
    env["ANTHROPIC_API_KEY"] ||
    env["ANTHROPIC_AUTH_TOKEN"] ||
    env["CLAUDE_CODE_OAUTH_TOKEN"] ||
    configDirectory(env);
  const provider = [
    env["CLAUDE_CODE_USE_BEDROCK"],
    env["CLAUDE_CODE_USE_VERTEX"],
    env["CLAUDE_CODE_USE_FOUNDRY"],
  ];
  return createHash("sha256")
    .update(JSON.stringify([credential, provider]))
    .digest("base64");
}
