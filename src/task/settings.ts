import type { Observable } from "rxjs";
import * as z from "zod";
import { sandboxSettings } from "../system/sandbox/settings.js";
import { PERMISSIONS, shellScript, taskOptions } from "./options.js";

export const settingsSchema = z.strictObject({
  max_concurrent: z.int().positive().default(8),
  stall_seconds: z.number().positive().default(900),
  background_seconds: z.number().positive().default(600),
  retention_days: z.number().min(0).default(30),
  kept_worktrees: z.int().min(0).default(8),
  daily_budget_usd: z.number().min(0).optional(),
  wait_out_limits: z.boolean().default(true),
  allow_overage: z.boolean().default(true),
  keep_awake: z.boolean().default(true),
  notify: shellScript.optional(),
  idle_exit_seconds: z.number().min(0).default(600),
  max_permission: z.enum(PERMISSIONS).default("full"),
  sandbox: sandboxSettings.default({}),
  defaults: taskOptions.default({}),
});

export type Settings = z.infer<typeof settingsSchema>;

export interface SettingsSource {
  /** For starting work. Throws a refusal while the settings are wrong, rather than guess at looser ones. */
  strict(): Settings;
  /** For work under way: the last settings that were right. */
  lenient(): Settings;
  /** Fires when either of those would answer differently. */
  change$: Observable<unknown>;
}
