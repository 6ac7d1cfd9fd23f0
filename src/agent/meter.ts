import type { Turn } from "../task/events.js";
import { addUsd } from "../task/spend.js";

/** Turns the session's running totals, from results and from `get_usage`, into what one process has spent. */
export class Meter {
  private atResult: number | undefined;
  /** What readings have counted since the last result. */
  private counted = 0;

  /** What the total stood at before the current turn. `carried` is the guess until the CLI has said. */
  before(carried: number): number {
    return this.atResult ?? carried;
  }

  /** A resumed CLI begins with what it had saved, which after a kill is less than was spent. */
  startAt(total: number): void {
    this.atResult ??= total;
  }

  /** The part of a reading that is not counted yet. */
  read(total: number, carried: number): number {
    const more = Math.max(0, addUsd(total - this.before(carried), -this.counted));
    this.counted = addUsd(this.counted, more);
    return more;
  }

  /** A result's turn, less what readings have counted of it. */
  settle(turn: Turn): Turn {
    if (turn.costUsd === undefined) return turn;
    const costUsd = addUsd(turn.costUsd, -this.counted);
    this.atResult = turn.sessionCostUsd ?? this.atResult;
    this.counted = 0;
    return { ...turn, costUsd };
  }
}
