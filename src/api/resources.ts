import type { Server } from "@modelcontextprotocol/sdk/server/index.js";
import {
  ErrorCode,
  ListResourcesRequestSchema,
  ListResourceTemplatesRequestSchema,
  McpError,
  ReadResourceRequestSchema,
  SubscribeRequestSchema,
  UnsubscribeRequestSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { auditTime, defer, EMPTY, filter, map, merge, tap, type Observable, type Subscription } from "rxjs";
import { messageOf } from "../system/failure.js";
import type { LogLine, Origin } from "../task/events.js";
import type { TaskRow } from "../task/row.js";
import { readLog } from "../task/store/log-page.js";
import { withinLimit } from "./answer-size.js";
import { answerOf, listed, status } from "./answers.js";
import { taskNamed } from "./identify.js";
import { overviewChanges } from "./overview-changes.js";
import type { Needs } from "./ports.js";
import { DATA_KEY, logUri, overviewUri, TASKS_URI, taskUri } from "./protocol.js";
import { taskInList, taskView } from "./task-view.js";

const PAGE_TASKS = 50;
const LOG_LINES = 200;
const MAX_SUBSCRIPTIONS = 2000;
// However fast a task writes, a subscriber hears of it this often at most.
const NOTIFY_MS = 100;
const RESOURCE_NOT_FOUND = -32002;
const JSON_TYPE = "application/json";

const TEMPLATES = [
  { uriTemplate: taskUri("{task_id}"), name: "task", description: "A task's status", mimeType: JSON_TYPE },
  {
    uriTemplate: logUri("{task_id}"),
    name: "task log",
    description: "Its last 200 progress lines",
    mimeType: "text/plain",
  },
];

type Client = Needs<"store" | "settings" | "worktrees">;

/** A new line from a task's log buffer, or news that something else has changed. */
type Update = LogLine | "changed";

interface Resource {
  mimeType: string;
  read: () => string;
  update$: Observable<Update>;
}

/** Newest first. */
const rowsOf = ({ store, caller }: Client): TaskRow[] =>
  store.rows
    .all()
    .filter(({ project }) => project === caller.project)
    .reverse();

function resourceAt(client: Client, uri: string): Resource {
  const { store, caller } = client;
  const changed = (): Update => "changed";
  if (uri === TASKS_URI) {
    const listedOf = (row: TaskRow): object =>
      answerOf(listed, { ...taskInList(store, row), project: undefined });
    return {
      mimeType: JSON_TYPE,
      read: () => JSON.stringify({ tasks: rowsOf(client).slice(0, PAGE_TASKS).map(listedOf) }),
      update$: store.change$.pipe(
        filter(
          ({ id, kind }) => kind === "status" && (store.rows.get(id) ?? caller).project === caller.project,
        ),
        map(changed),
      ),
    };
  }
  const [, given, part] = /^orchestrator:\/\/tasks\/([^/]+)(?:\/(log|prompt))?$/.exec(uri) ?? [];
  if (!given)
    throw new McpError(
      RESOURCE_NOT_FOUND,
      `No such resource. Use ${taskUri("{task_id}")} or ${logUri("{task_id}")}.`,
    );
  let id: string;
  try {
    id = taskNamed(client, given).id;
  } catch (error) {
    throw new McpError(RESOURCE_NOT_FOUND, messageOf(error));
  }
  if (part === "prompt") return { mimeType: "text/plain", read: () => store.prompt(id), update$: EMPTY };
  const update$ = merge(
    store.change$.pipe(
      filter((change) => change.id === id),
      map(changed),
    ),
    defer(() => store.live.get(id)?.newLines$ ?? EMPTY),
  );
  const readStatus = (): string => JSON.stringify(withinLimit(store, answerOf(status, taskView(store, id))));
  const readLines = (): string =>
    readLog(store, id, Math.max(0, store.state(id).logCount - LOG_LINES))
      .map(({ text }) => text)
      .join("\n");
  return part
    ? { mimeType: "text/plain", read: readLines, update$ }
    : { mimeType: JSON_TYPE, read: readStatus, update$ };
}

/** One batch for each NOTIFY_MS: the log lines, or nothing if the subscriber should read again. */
const batched = (update$: Observable<Update>): Observable<LogLine[] | undefined> =>
  defer(() => {
    let lines: LogLine[] | undefined = [];
    return update$.pipe(
      tap((update) => {
        lines = lines && update !== "changed" && lines.length < LOG_LINES ? [...lines, update] : undefined;
      }),
      auditTime(NOTIFY_MS),
      map(() => {
        const batch = lines;
        lines = [];
        return batch;
      }),
    );
  });

/** What each notice carries. An agent's client is told only that something changed, which costs it no context. */
function noticesOf(client: Client, origin: Origin, uri: string): Observable<unknown> {
  const withOlder = [true, false].find((older) => uri === overviewUri(older));
  if (origin === "person" && withOlder !== undefined) return overviewChanges(client, withOlder, NOTIFY_MS);
  const getsLines = origin === "person" && uri.endsWith("/log");
  return batched(resourceAt(client, uri).update$).pipe(map((lines) => (getsLines ? lines : undefined)));
}

/** Serves tasks and their logs as resources. Returns the connection's subscriptions, for it to end. */
export function serveResources(
  server: Server,
  origin: Origin,
  client: () => Promise<Client>,
): Map<string, Subscription> {
  const subscriptions = new Map<string, Subscription>();

  server.setRequestHandler(ListResourceTemplatesRequestSchema, () => ({ resourceTemplates: TEMPLATES }));

  server.setRequestHandler(ListResourcesRequestSchema, async ({ params }) => {
    const start = Math.max(0, Number(params?.cursor) || 0);
    const rows = rowsOf(await client());
    const tasks = rows.slice(start, start + PAGE_TASKS).flatMap(({ id, name, summary }) => [
      { uri: taskUri(id), name: name ?? summary, mimeType: JSON_TYPE },
      { uri: logUri(id), name: `Log of ${name ?? id}`, mimeType: "text/plain" },
    ]);
    const list = start === 0 ? [{ uri: TASKS_URI, name: "This project's tasks", mimeType: JSON_TYPE }] : [];
    return {
      resources: [...list, ...tasks],
      nextCursor: start + PAGE_TASKS < rows.length ? String(start + PAGE_TASKS) : undefined,
    };
  });

  server.setRequestHandler(ReadResourceRequestSchema, async ({ params: { uri } }) => {
    const { mimeType, read } = resourceAt(await client(), uri);
    return { contents: [{ uri, mimeType, text: read() }] };
  });

  server.setRequestHandler(SubscribeRequestSchema, async ({ params: { uri } }, { signal }) => {
    const notice$ = noticesOf(await client(), origin, uri);
    if (signal.aborted) return {};
    // Subscribing again begins the stream anew, which is how a client that fell behind gets the overview whole.
    subscriptions.get(uri)?.unsubscribe();
    subscriptions.delete(uri);
    if (subscriptions.size >= MAX_SUBSCRIPTIONS)
      throw new McpError(
        ErrorCode.InvalidRequest,
        "The limit is 2,000 subscriptions. Unsubscribe from ended tasks.",
      );
    const notify = (data: unknown): void =>
      void server
        .sendResourceUpdated({ uri, _meta: data ? { [DATA_KEY]: data } : undefined })
        .catch(() => undefined);
    subscriptions.set(uri, notice$.subscribe(notify));
    return {};
  });

  server.setRequestHandler(UnsubscribeRequestSchema, async ({ params: { uri } }) => {
    // After the same wait as a subscription, so that the two keep their order.
    await client();
    subscriptions.get(uri)?.unsubscribe();
    subscriptions.delete(uri);
    return {};
  });

  return subscriptions;
}
