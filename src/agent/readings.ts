// Asking the CLI what it has spent, while it works and before it is ended.
import type { Occasion } from "./cli-event.js";
import { controlLine } from "./input-lines.js";

/** `stale`: it has worked on since we asked. An older CLI has `refused`. */
export type Readings = "idle" | "asked" | "stale" | "refused";

export const usageLine = (occasion: Occasion): string =>
  controlLine(`usage-${occasion}`, "get_usage", { skip_behaviors: true });

export const occasionOf = (requestId: string | undefined): Occasion | undefined =>
  /^usage-(start|step|last)$/.exec(requestId ?? "")?.[1] as Occasion | undefined;

/** One question is open at a time, however fast it works. */
export function afterStep(readings: Readings): { readings: Readings; lines?: string[] } {
  if (readings === "idle") return { readings: "asked", lines: [usageLine("step")] };
  return { readings: readings === "asked" ? "stale" : readings };
}

export function afterAnswer(readings: Readings, isRefused: boolean): ReturnType<typeof afterStep> {
  if (isRefused) return { readings: "refused" };
  return readings === "stale" ? afterStep("idle") : { readings: "idle" };
}
