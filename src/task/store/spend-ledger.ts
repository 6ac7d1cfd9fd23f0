import { join } from "node:path";
import { readJson, replaceWhole } from "../../system/disk.js";
import { orNothing } from "../../system/or-nothing.js";
import { addSpend, type Spend } from "../spend.js";
import { FORMAT } from "./task-file.js";

/** What removed tasks cost, by day: cleaning up must not refill the daily budget. */
export class SpendLedger {
  readonly days: Spend = {};
  private readonly path: string;

  constructor(home: string) {
    this.path = join(home, `spend-${FORMAT}.json`);
    const stored = orNothing(() => readJson<Record<string, unknown>>(this.path)) ?? {};
    for (const [day, usd] of Object.entries(stored)) if (typeof usd === "number") this.days[day] = usd;
  }

  add(spend: Spend): void {
    addSpend(this.days, spend);
    // Must not fail the removal, which is how a full disk gets room. The next write includes this sum.
    orNothing(() => replaceWhole(this.path, JSON.stringify(this.days)));
  }
}
