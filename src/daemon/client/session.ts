import { BehaviorSubject, EMPTY, filter, mergeMap, Observable, of, scan, Subject } from "rxjs";
import { foldOverview, NO_OVERVIEW, type Overview, type OverviewChange } from "../../api/overview.js";
import { DATA_KEY, overviewUri, REQUEST_PREFIX } from "../../api/protocol.js";
import type { AnswerTo, ParamsOf, RequestName } from "../../api/requests.js";
import type { Reply, ToolName } from "../../api/tools/index.js";
import type { ErrorCode, Failure } from "../../system/fact.js";
import { Refusal } from "../../system/failure.js";
import { ownRelease } from "../../system/release.js";
import { Link, type LinkEvents } from "./link.js";

interface Incoming {
  id?: number;
  method?: string;
  params?: { uri: string; _meta?: Record<string, unknown> };
  result?: unknown;
  error?: { code?: number; message: string };
}

interface ToolResult {
  content: { text: string }[];
  structuredContent?: object;
  isError?: boolean;
}

const METHOD_NOT_FOUND = -32601;
const OTHER_RELEASE =
  "The daemon is of another release, which cannot do this. An older one gives way once its tasks have ended. Wait for them, or interrupt them with `claude-orchestrator daemon stop --force`.";
const CLOSED = "The connection to the daemon was closed.";

/**
 * A person's MCP connection to the daemon, over the same link as an editor's. Both ends are ours, so it does
 * without the SDK's client, which takes longer to load than most commands take to run.
 */
export class Session {
  readonly connected$ = new BehaviorSubject(false);
  /** The daemon has left on purpose. */
  readonly stopped$ = new Subject<void>();
  private readonly notice$ = new Subject<{ uri: string; data?: unknown }>();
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

  /** A tool's data, and the answer that an agent would get. A refusal is thrown. */
  async call<Name extends ToolName>(name: Name, args: Record<string, unknown>): Promise<Reply<Name>> {
    const params = { name, arguments: args, _meta: { [DATA_KEY]: true } };
    const result = (await this.request("tools/call", params)) as ToolResult;
    const { content, structuredContent: data, isError } = result;
    const answer: unknown = JSON.parse(content[0]?.text ?? "{}");
    if (isError) {
      const { error } = answer as { error: { code: ErrorCode; message: string } };
      // The link's own errors have no data.
      const failure = (data as { error: Failure } | undefined)?.error ?? {
        code: error.code,
        cause: error.message,
      };
      throw refusalOf(failure, args["task_id"]);
    }
    if (data) return { data, answer } as Reply<Name>;
    throw new Refusal("invalid_state", OTHER_RELEASE);
  }

  async ask<Name extends RequestName>(name: Name, params: ParamsOf<Name>): Promise<AnswerTo<Name>> {
    const { data, error } = (await this.request(REQUEST_PREFIX + name, params)) as {
      data: AnswerTo<Name>;
      error?: Failure;
    };
    if (error) throw refusalOf(error, (params as Record<string, unknown>)["task_id"]);
    return data;
  }

  async read(uri: string): Promise<string> {
    const { contents } = (await this.request("resources/read", { uri })) as { contents: { text: string }[] };
    return contents[0]?.text ?? "";
  }

  /** What each notice about a resource carries. Nothing means that something was missed, as before the subscription. */
  follow<Data>(uri: string): Observable<Data | undefined> {
    return new Observable((subscriber) => {
      const own$ = this.notice$.pipe(filter((notice) => notice.uri === uri));
      subscriber.add(own$.subscribe(({ data }) => subscriber.next(data as Data | undefined)));
      this.request("resources/subscribe", { uri }).catch((error: unknown) => subscriber.error(error));
      // Asking a daemon that is gone would start one.
      return () =>
        void (this.connected$.value && this.request("resources/unsubscribe", { uri }).catch(() => undefined));
    });
  }

  overviewChanges(withOlder = false): Observable<OverviewChange> {
    const uri = overviewUri(withOlder);
    return this.follow<OverviewChange>(uri).pipe(
      mergeMap((change) => {
        if (change) return of(change);
        this.request("resources/subscribe", { uri }).catch(() => undefined);
        return EMPTY;
      }),
    );
  }

  /** Every project's conversations, whenever one has changed. */
  get overview$(): Observable<Overview> {
    return this.overviewChanges().pipe(scan(foldOverview, NO_OVERVIEW));
  }

  /** Starts a daemon if there is none. */
  async reconnect(): Promise<void> {
    await this.request("resources/templates/list", {});
  }

  close(): void {
    this.isClosed = true;
    this.link.close();
    for (const id of this.pending.keys()) this.receive({ id, error: { message: CLOSED } });
  }

  /** It has no time limit: the link answers every request, with an error if the daemon goes. */
  private request(method: string, params: object): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.isClosed) throw new Error(CLOSED);
      const id = ++this.lastId;
      this.pending.set(id, ({ result, error }) => {
        if (!error) resolve(result);
        else if (error.code === METHOD_NOT_FOUND) reject(new Error(OTHER_RELEASE));
        else reject(new Error(error.message.replace(/^(MCP error -?\d+: )+/, "")));
      });
      this.link.send(JSON.stringify({ jsonrpc: "2.0", id, method, params }));
    });
  }

  private receive(message: Incoming): void {
    const { id = 0, method, params } = message;
    if (method === "notifications/resources/updated" && params)
      this.notice$.next({ uri: params.uri, data: params._meta?.[DATA_KEY] });
    if (method) return;
    this.pending.get(id)?.(message);
    this.pending.delete(id);
  }
}

/** With its actions aimed at the task that was asked about, since whoever shows it no longer knows that. */
function refusalOf({ code, cause, next, ...details }: Failure, task: unknown): Refusal {
  const aimed = next?.map((action) =>
    typeof task === "string" && action.do !== "land" ? { task, ...action } : action,
  );
  return new Refusal(code, cause, { ...details, next: aimed });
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
