import { createHash } from "node:crypto";
import {
  ACCOUNT_NAMES,
  API_KEYS,
  PROVIDER_KEYS,
  providersIn,
  type Environment,
} from "../system/process/environment.js";
import { configDirectory } from "./user-settings.js";

/**
 * Equal for environments that bill the same account, and so draw on the same usage limit.
 * A short hash, so that it can be stored: no key can be recovered from it.
 */
export function accountOf(env: Environment): string {
  const providers = providersIn(env);
  const credential = API_KEYS.map((name) => env[name]).find(Boolean) ?? configDirectory(env);
  // A terminal's AWS_PROFILE says nothing of who pays Anthropic.
  const names = [...ACCOUNT_NAMES, ...PROVIDER_KEYS].filter(
    (name) => providers.length > 0 || name.startsWith("ANTHROPIC_"),
  );
  const parts = [credential, providers, names.flatMap((name) => (env[name] ? [name, env[name]] : []))];
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 12);
}
