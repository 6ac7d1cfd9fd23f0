import { createHash } from "node:crypto";
import {
  ACCOUNT_NAMES,
  API_KEYS,
  PROVIDER_KEYS,
  providersIn,
  type Environment,
} from "../system/process/environment.js";
import type { Allowance, Billing } from "../task/events.js";
import type { UsageLimit } from "../task/ports.js";
import { asAmount, asObject, asText, type Json } from "./json.js";
import { configDirectory } from "./user-settings.js";

/**
 * Who is billed. The CLI's `apiKeySource` is "none" for a subscription, a cloud provider and a gateway alike,
 * so the environment decides.
 */
export function billingOf(keySource: string | undefined, env: Environment): Billing | undefined {
  if (providersIn(env).length > 0) return "provider";
  if (keySource !== "none") return keySource === undefined ? undefined : "api_key";
  return env["ANTHROPIC_AUTH_TOKEN"] ? "provider" : "subscription";
}

/** From a `rate_limit_info`. */
export function limitIn(info: Json = {}): UsageLimit {
  const seconds = asAmount(info["resetsAt"]);
  const type = asText(info["rateLimitType"]) ?? "";
  return {
    resetsAt: seconds && Math.min(seconds * 1000, 8e15),
    model:
      type === "seven_day_overage_included"
        ? "fable"
        : /^seven_day_(?!overage|oauth)([a-z]+)$/.exec(type)?.[1],
  };
}

const WINDOW = /^(five_hour|seven_day(_opus|_sonnet)?)$/;

function allowanceOf(windows: Json, full: number, resetOf: (window: Json) => number): Allowance[] {
  return Object.entries(windows).flatMap(([limit, window]) => {
    const used = asAmount(asObject(window)["utilization"]);
    if (used === undefined || !WINDOW.test(limit)) return [];
    const reset = new Date(resetOf(asObject(window)));
    return {
      limit,
      left_percent: Math.max(0, Math.round(100 - (100 * used) / full)),
      resets_at: Number.isNaN(reset.getTime()) ? undefined : reset.toISOString(),
    };
  });
}

/** From a `rate_limit_info`, which has fractions and seconds. Older CLIs name only the nearest limit. */
export const allowanceInEvent = (info: Json): Allowance[] =>
  allowanceOf(
    { [asText(info["rateLimitType"]) ?? ""]: info, ...asObject(info["unifiedWindows"]) },
    1,
    (window) => (asAmount(window["resetsAt"]) ?? NaN) * 1000,
  );

/** From an answer to `get_usage`, which has percentages and dates. */
export const allowanceInUsage = (usage: Json): Allowance[] =>
  allowanceOf(asObject(usage["rate_limits"]), 100, (window) => Date.parse(asText(window["resets_at"]) ?? ""));

/**
 * An id that is equal for environments that bill the same account, and so share a usage limit.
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
