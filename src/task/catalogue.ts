import { Conversation } from "./conversation.js";
import type { TaskRow } from "./row.js";
import { addSpend, type Spend } from "./spend.js";

/** A row for every task of the home, by id and by conversation, and what they cost by day. */
export class Catalogue {
  private readonly rows = new Map<string, TaskRow>();
  private readonly byConversation = new Map<string, Conversation>();
  readonly spend: Spend = {};
  lastSeq = 0;

  get(id: string): TaskRow | undefined {
    return this.rows.get(id);
  }

  /** Oldest first. */
  all(): TaskRow[] {
    return [...this.rows.values()];
  }

  conversation(id: string): Conversation | undefined {
    return this.byConversation.get(id);
  }

  conversationOf(row: TaskRow): Conversation {
    return this.byConversation.get(row.conversation) ?? new Conversation([row]);
  }

  /** In the order in which they began. */
  conversations(): Conversation[] {
    return [...this.byConversation.values()];
  }

  /** New rows must come in the order of their `seq`. */
  put(row: TaskRow): void {
    const earlier = this.rows.get(row.id);
    const tasks: readonly TaskRow[] = this.conversation(row.conversation)?.tasks ?? [];
    this.setTasks(row.conversation, earlier ? tasks.with(tasks.indexOf(earlier), row) : [...tasks, row]);
    this.rows.set(row.id, row);
    this.lastSeq = Math.max(this.lastSeq, row.seq);
    if (earlier?.spend === row.spend) return;
    addSpend(this.spend, earlier?.spend, -1);
    addSpend(this.spend, row.spend);
  }

  /** The task's cost still counts toward its day. */
  delete({ id, conversation }: TaskRow): void {
    this.rows.delete(id);
    this.setTasks(
      conversation,
      this.conversation(conversation)?.tasks.filter((task) => task.id !== id) ?? [],
    );
  }

  private setTasks(conversation: string, [first, ...rest]: TaskRow[]): void {
    if (first) this.byConversation.set(conversation, new Conversation([first, ...rest]));
    else this.byConversation.delete(conversation);
  }
}
