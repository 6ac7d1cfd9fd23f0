// Asking the CLI what it has spent, while it works and before it is ended.
import type { Turn } from "../task/events.js";
import { addUsd } from "../task/spend.js";
import type { Occasion } from "./cli-event.js";
import { controlLine } from "./input-lines.js";

/**
 * The state of our `get_usage` request. `stale`: the CLI has done more work since we asked. `refused`: it is
 * too old to answer.
 */
export type Readings = "idle" | "asked" | "stale" | "refused";

export const usageLine = (occasion: Occasion): string =>
  controlLine(`usage-${occasion}`, "get_usage", { skip_behaviors: true });

export const occasionOf = (requestId: string | undefined): Occasion | undefined =>
  /^usage-(start|step|last)$/.exec(requestId ?? "")?.[1] as Occasion | undefined;

/** Asks for the cost after a step, unless an earlier request is still unanswered. */
export function afterStep(readings: Readings): { readings: Readings; lines?: string[] } {
  if (readings === "idle") return { readings: "asked", lines: [usageLine("step")] };
  return { readings: readings === "asked" ? "stale" : readings };
}

export function afterAnswer(readings: Readings, isRefused: boolean): ReturnType<typeof afterStep> {
  if (isRefused) return { readings: "refused" };
  return readings === "stale" ? afterStep("idle") : { readings: "idle" };
}

/** Turns the session's running totals, from results and from `get_usage`, into what one process has spent. */
export class Meter {
  private atResult: number | undefined;
  /** The cost already reported from `get_usage` since the last result. */
  private counted = 0;

  /** The session's total before the current turn. `carried` is our own record, used until the CLI reports a total. */
  before(carried: number): number {
    return this.atResult ?? carried;
  }

  /** Notes the total that a resumed CLI starts from. After a kill, that is less than was really spent. */
  startAt(total: number): void {
    this.atResult ??= total;
  }

  /** Takes a total from `get_usage`, and returns the part not yet reported. */
  read(total: number, carried: number): number {
    const more = Math.max(0, addUsd(total - this.before(carried), -this.counted));
    this.counted = addUsd(this.counted, more);
    return more;
  }

  /** A result's turn, with the cost already reported from `get_usage` subtracted. */
  settle(turn: Turn): Turn {
    if (turn.costUsd === undefined) return turn;
    const costUsd = addUsd(turn.costUsd, -this.counted);
    this.atResult = turn.sessionCostUsd ?? this.atResult;
    this.counted = 0;
    return { ...turn, costUsd };
  }
}
