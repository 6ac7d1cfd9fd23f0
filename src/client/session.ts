import { readFileSync } from "node:fs";
import { BehaviorSubject, Subject } from "rxjs";
import { Link, type LinkEvents } from "../relay/link.js";
import type { LogLine } from "../task/events.js";
import { Refusal, type Failure } from "../task/failure.js";
import type { Answers, Truncated } from "../wire/answers.js";
import { ownRelease } from "../wire/greeting.js";
import { LINES_KEY } from "../wire/resources.js";

interface Incoming {
  id?: number;
  method?: string;
  params?: { uri: string; _meta?: Record<string, unknown> };
  result?: unknown;
  error?: { message: string };
}

/**
 * A person's MCP connection to the daemon, over the same link as an editor's. Both ends are ours, so it does
 * without the SDK's client, which takes longer to load than most commands take to run.
 */
export class Session {
  /** Changes to subscribed resources. Where a log has only grown, its new lines come along. */
  readonly updated$ = new Subject<{ uri: string; lines?: LogLine[] }>();
  readonly connected$ = new BehaviorSubject(false);
  /** The daemon has left on purpose. */
  readonly stopped$ = new Subject<void>();
  private readonly pending = new Map<number, (answer: Incoming) => void>();
  private lastId = 0;
  private isClosed = false;
  private readonly link: Link;

  private constructor(isPassive: boolean) {
    const events: LinkEvents = {
      line: (line) => this.receive(JSON.parse(line) as Incoming),
      state: (connected) => this.connected$.next(connected),
      stopped: () => this.stopped$.next(),
    };
    this.link = new Link("person", events, isPassive);
  }

  static async open({ isPassive = false } = {}): Promise<Session> {
    const session = new Session(isPassive);
    const clientInfo = { name: "claude-orchestrator", version: ownRelease().version };
    await session.request("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
    session.link.send(JSON.stringify({ jsonrpc: "2.0", method: "notifications/initialized" }));
    return session;
  }

  /** What the tool answers. A refusal is thrown. */
  async call<T extends keyof Answers>(name: T, args: Record<string, unknown>): Promise<Answers[T]> {
    const { content, isError } = (await this.request("tools/call", { name, arguments: args })) as {
      content: { text: string }[];
      isError?: boolean;
    };
    const answer: unknown = JSON.parse(content[0]?.text ?? "{}");
    if (!isError) return answer as Answers[T];
    const { code, message, guard } = (answer as { error: Failure }).error;
    throw new Refusal(code, explained(message), guard);
  }

  async read(uri: string): Promise<string> {
    const { contents } = (await this.request("resources/read", { uri })) as { contents: { text: string }[] };
    return contents[0]?.text ?? "";
  }

  async subscribe(uri: string): Promise<void> {
    await this.request("resources/subscribe", { uri });
  }

  /** It has no time limit: the link answers every request, with an error if the daemon goes. */
  request(method: string, params: Record<string, unknown>): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.isClosed) throw new Error(CLOSED);
      const id = ++this.lastId;
      this.pending.set(id, ({ result, error }) =>
        error
          ? reject(new Error(explained(error.message.replace(/^(MCP error -?\d+: )+/, ""))))
          : resolve(result),
      );
      this.link.send(JSON.stringify({ jsonrpc: "2.0", id, method, params }));
    });
  }

  close(): void {
    this.isClosed = true;
    this.link.close();
    for (const id of this.pending.keys()) this.receive({ id, error: { message: CLOSED } });
  }

  private receive(message: Incoming): void {
    const { id = 0, method, params } = message;
    if (method === "notifications/resources/updated" && params)
      this.updated$.next({ uri: params.uri, lines: params._meta?.[LINES_KEY] as LogLine[] | undefined });
    if (method) return;
    this.pending.get(id)?.(message);
    this.pending.delete(id);
  }
}

const CLOSED = "The connection to the daemon was closed.";

/** We ask only for what our own release has. */
const explained = (message: string): string =>
  /^(There is no tool "|Method not found$)/.test(message)
    ? "The daemon is of another release, which cannot do this. An older one gives way once its tasks have ended. Wait for them, or interrupt them with `claude-orchestrator daemon stop --force`."
    : message;

/** Repeats a call that only reads if the daemon went away under it. */
export async function retryOnDisconnect<T>(read: () => Promise<T>, tries = 5): Promise<T> {
  try {
    return await read();
  } catch (error) {
    if (error instanceof Refusal && error.code === "disconnected" && tries > 1)
      return retryOnDisconnect(read, tries - 1);
    throw error;
  }
}

/** An answer with the fields that were written to files read back: a person has room for them. */
export function withSpilled<T extends object>(answer: T & Truncated): T {
  const fields = Object.entries(answer.truncated ?? {}).map(([name, path]): [string, unknown] => [
    name,
    JSON.parse(readFileSync(path, "utf8")),
  ]);
  return { ...answer, ...Object.fromEntries(fields), truncated: undefined };
}
