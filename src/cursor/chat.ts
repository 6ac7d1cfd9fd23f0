// Which tasks a chat is waiting for. One line is added for each thing that it has seen or been told.
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

export interface Sighting {
  task_id: string;
  status: string;
  request?: { id: string };
}

const OVER = ["completed", "failed", "stopped", "interrupted", "removed"];
export const isOver = ({ status }: Sighting): boolean => OVER.includes(status);

/** A key that changes whenever the chat should hear of the task again. */
export const newsOf = ({ task_id, status, request }: Sighting): string =>
  `${task_id} ${status} ${request?.id ?? ""}`;

/** Has each chat that knew one of the earlier tasks wait for those that go on in their place. */
export function handOver(home: string, earlier: string[], later: string[]): void {
  const folder = join(home, "chats");
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    const text = readFileSync(join(folder, name), "utf8");
    if (earlier.some((id) => text.includes(id)))
      new Chat(home, name).note(later.map((task_id) => ({ task_id, status: "queued" })));
  }
}

export class Chat {
  private readonly file: string;

  constructor(home: string, id: string) {
    this.file = join(home, "chats", id.replace(/[^\w-]/g, "_").slice(0, 200));
  }

  note(sightings: Sighting[]): void {
    if (sightings.length > 0) this.append(sightings.map(newsOf));
  }

  /** The chat's last news of each task that had not ended. */
  pending(): Map<string, string> {
    const known = new Map<string, string>();
    const ended = new Set<string>();
    for (const line of this.lines()) {
      const [task_id = "", status = ""] = line.split(" ");
      if (isOver({ task_id, status })) ended.add(task_id);
      if (task_id.startsWith("t")) known.set(task_id, line);
    }
    return new Map([...known].filter(([id]) => !ended.has(id)));
  }

  /** Takes over from any hook that still waits for this chat. Returns a check that no later one has. */
  claim(): () => boolean {
    const mine = `waiter ${process.pid} ${Date.now()}`;
    this.append([mine]);
    return () => this.lines().findLast((line) => line.startsWith("waiter ")) === mine;
  }

  private lines(): string[] {
    return existsSync(this.file) ? readFileSync(this.file, "utf8").split("\n") : [];
  }

  private append(lines: string[]): void {
    mkdirSync(dirname(this.file), { recursive: true, mode: 0o700 });
    appendFileSync(this.file, `${lines.join("\n")}\n`);
  }
}
