import { readFileSync } from "node:fs";
import { join } from "node:path";
import { replaceWhole } from "../../system/disk.js";
import { addSpend, type Spend } from "../spend.js";
import { FORMAT } from "./task-file.js";

/** What removed tasks cost, by day: cleaning up must not refill the daily budget. */
export class SpendLedger {
  readonly days: Spend = {};
  private readonly path: string;

  constructor(home: string) {
    this.path = join(home, `spend-${FORMAT}.json`);
    try {
      const stored = Object.entries(JSON.parse(readFileSync(this.path, "utf8")) as Record<string, unknown>);
      for (const [day, usd] of stored) if (typeof usd === "number") this.days[day] = usd;
    } catch {
      // No task with a cost has been removed yet.
    }
  }

  add(spend: Spend): void {
    addSpend(this.days, spend);
    try {
      replaceWhole(this.path, JSON.stringify(this.days));
    } catch {
      // Must not fail the removal, which is how a full disk gets room. The next write includes this sum.
    }
  }
}
