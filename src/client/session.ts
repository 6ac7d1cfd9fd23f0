import { readFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import {
  type JSONRPCMessage,
  ResourceUpdatedNotificationSchema,
  ResultSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { BehaviorSubject, Subject } from "rxjs";
import { Link } from "../relay/link.js";
import { type Failure, messageOf, Refusal } from "../task/failure.js";
import type { LogLine } from "../task/live-task.js";
import type { Answers, Truncated } from "../wire/answers.js";
import { ownRelease } from "../wire/greeting.js";
import { LINES_KEY } from "../wire/resources.js";

// A merge or a cleanup in a large repository can outlast the SDK's default minute.
const CALL_MS = 15 * 60_000;

/** A person's MCP connection to the daemon, over the same link as an editor's. */
export class Session {
  /** Changes to subscribed resources. Where a log has only grown, its new lines come along. */
  readonly updated$ = new Subject<{ uri: string; lines?: LogLine[] }>();
  readonly connected$ = new BehaviorSubject(false);
  /** The daemon has left on purpose. */
  readonly stopped$ = new Subject<void>();
  private readonly client = new Client({ name: "claude-orchestrator", version: ownRelease().version });

  static async open(): Promise<Session> {
    const session = new Session();
    await session.connect().catch(rethrow);
    return session;
  }

  private async connect(): Promise<void> {
    const link = new Link("person", {
      line: (line) => transport.onmessage?.(JSON.parse(line) as JSONRPCMessage),
      state: (connected) => this.connected$.next(connected),
      stopped: () => this.stopped$.next(),
    });
    const transport: Transport = {
      start: () => Promise.resolve(),
      send: (message) => Promise.resolve(link.send(JSON.stringify(message))),
      close: () => Promise.resolve((link.close(), transport.onclose?.())),
    };
    this.client.setNotificationHandler(ResourceUpdatedNotificationSchema, ({ params }) =>
      this.updated$.next({ uri: params.uri, lines: params._meta?.[LINES_KEY] as LogLine[] | undefined }),
    );
    await this.client.connect(transport);
  }

  /** What the tool answers. A refusal is thrown. */
  async call<T extends keyof Answers>(name: T, args: Record<string, unknown>): Promise<Answers[T]> {
    const { content, isError } = await this.client.callTool({ name, arguments: args }, undefined, {
      timeout: CALL_MS,
    });
    const answer: unknown = JSON.parse((content as { text: string }[])[0]?.text ?? "{}");
    if (!isError) return answer as Answers[T];
    const { code, message, guard } = (answer as { error: Failure }).error;
    throw new Refusal(code, message, guard);
  }

  async read(uri: string): Promise<string> {
    const [content] = (await this.client.readResource({ uri }).catch(rethrow)).contents;
    return content && "text" in content ? content.text : "";
  }

  async subscribe(uri: string): Promise<void> {
    await this.client.subscribeResource({ uri }).catch(rethrow);
  }

  request(method: string, params: Record<string, unknown>, timeout = CALL_MS): Promise<unknown> {
    return this.client.request({ method, params }, ResultSchema, { timeout }).catch(rethrow);
  }

  close(): Promise<void> {
    return this.client.close();
  }
}

function rethrow(error: unknown): never {
  throw new Error(messageOf(error).replace(/^(MCP error -?\d+: )+/, ""), { cause: error });
}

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
