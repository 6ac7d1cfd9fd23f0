import type { TaskRow } from "./row.js";
import { addSpend, type Spend } from "./spend.js";

/** A row for every task of the home, by id and by conversation, and what they cost by day. */
export class Catalogue {
  private readonly rows = new Map<string, TaskRow>();
  private readonly conversations = new Map<string, string[]>();
  readonly spend: Spend = {};
  lastSeq = 0;

  get(id: string): TaskRow | undefined {
    return this.rows.get(id);
  }

  /** Oldest first. */
  all(): TaskRow[] {
    return [...this.rows.values()];
  }

  /** Oldest first. */
  conversation(id: string): TaskRow[] {
    return (this.conversations.get(id) ?? []).flatMap((member) => this.rows.get(member) ?? []);
  }

  /** New rows must come in the order of their `seq`. */
  put(row: TaskRow): void {
    const earlier = this.rows.get(row.id);
    if (!earlier)
      this.conversations.set(row.conversation, [...(this.conversations.get(row.conversation) ?? []), row.id]);
    this.rows.set(row.id, row);
    this.lastSeq = Math.max(this.lastSeq, row.seq);
    if (earlier?.spend === row.spend) return;
    addSpend(this.spend, earlier?.spend, -1);
    addSpend(this.spend, row.spend);
  }

  /** Its spend stays counted. */
  delete({ id, conversation }: TaskRow): void {
    this.rows.delete(id);
    const rest = (this.conversations.get(conversation) ?? []).filter((member) => member !== id);
    if (rest.length > 0) this.conversations.set(conversation, rest);
    else this.conversations.delete(conversation);
  }
}
