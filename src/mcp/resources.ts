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
import { auditTime, defer, EMPTY, map, tap, type Observable, type Subscription } from "rxjs";
import type { Update } from "../operations/follow.js";
import type { Operations } from "../operations/operations.js";
import type { LogLine, Origin } from "../task/events.js";
import { messageOf } from "../task/failure.js";
import { LINES_KEY, logUri, OVERVIEW_URI, TASKS_URI, taskUri } from "../wire/resources.js";
import { withinLimit } from "./answer-size.js";
import { rowView, statusView } from "./views.js";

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

interface Resource {
  mimeType: string;
  read: () => string;
  update$: Observable<Update>;
}

function resourceAt(operations: Operations, uri: string): Resource {
  const json = (view: () => unknown, update$: Observable<Update>): Resource => ({
    mimeType: JSON_TYPE,
    read: () => JSON.stringify(view()),
    update$,
  });
  if (uri === OVERVIEW_URI) return json(operations.overview, operations.followAll());
  if (uri === TASKS_URI)
    return json(
      () => ({ tasks: operations.list().rows.slice(0, PAGE_TASKS).map(rowView) }),
      operations.followProject(),
    );
  const [given = "", part, ...rest] = uri.startsWith(`${TASKS_URI}/`)
    ? uri.slice(TASKS_URI.length + 1).split("/")
    : [];
  if (!given || rest.length > 0 || (part !== undefined && part !== "log" && part !== "prompt"))
    throw new McpError(
      RESOURCE_NOT_FOUND,
      `No such resource. Use ${taskUri("{task_id}")} or ${logUri("{task_id}")}.`,
    );
  let update$: Observable<Update>;
  try {
    update$ = operations.followTask(given);
  } catch (error) {
    throw new McpError(RESOURCE_NOT_FOUND, messageOf(error));
  }
  if (!part) return json(() => withinLimit(operations, statusView(operations.snapshot(given))), update$);
  if (part === "prompt")
    return { mimeType: "text/plain", read: () => operations.promptOf(given), update$: EMPTY };
  const read = (): string => {
    const { spec, logCount } = operations.snapshot(given).state;
    const lines = operations.logAfter(spec.id, Math.max(0, logCount - LOG_LINES));
    return lines.map(({ text }) => text).join("\n");
  };
  return { mimeType: "text/plain", read, update$ };
}

/** One batch for each NOTIFY_MS: the log lines, or nothing if the subscriber should read again. */
const batched = (update$: Observable<Update>): Observable<LogLine[] | undefined> =>
  defer(() => {
    let lines: LogLine[] | undefined = [];
    return update$.pipe(
      tap(
        (update) =>
          (lines =
            lines && update !== "changed" && lines.length < LOG_LINES ? [...lines, update] : undefined),
      ),
      auditTime(NOTIFY_MS),
      map(() => {
        const batch = lines;
        lines = [];
        return batch;
      }),
    );
  });

/** Serves tasks and their logs as resources. Returns the connection's subscriptions, for it to end. */
export function serveResources(
  server: Server,
  origin: Origin,
  operations: () => Promise<Operations>,
): Map<string, Subscription> {
  const subscriptions = new Map<string, Subscription>();

  server.setRequestHandler(ListResourceTemplatesRequestSchema, () => ({ resourceTemplates: TEMPLATES }));

  server.setRequestHandler(ListResourcesRequestSchema, async ({ params }) => {
    const start = Math.max(0, Number(params?.cursor) || 0);
    const { rows } = (await operations()).list();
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
    const { mimeType, read } = resourceAt(await operations(), uri);
    return { contents: [{ uri, mimeType, text: read() }] };
  });

  server.setRequestHandler(SubscribeRequestSchema, async ({ params: { uri } }, { signal }) => {
    const { update$ } = resourceAt(await operations(), uri);
    if (signal.aborted || subscriptions.has(uri)) return {};
    if (subscriptions.size >= MAX_SUBSCRIPTIONS)
      throw new McpError(
        ErrorCode.InvalidRequest,
        "The limit is 2,000 subscriptions. Unsubscribe from ended tasks.",
      );
    // An agent's client is told only that something changed, which costs it no context.
    const getsLines = origin === "person" && uri.endsWith("/log");
    const notify = (lines: LogLine[] | undefined): void =>
      void server
        .sendResourceUpdated({ uri, _meta: getsLines && lines ? { [LINES_KEY]: lines } : undefined })
        .catch(() => undefined);
    subscriptions.set(uri, batched(update$).subscribe(notify));
    return {};
  });

  server.setRequestHandler(UnsubscribeRequestSchema, async ({ params: { uri } }) => {
    // After the same wait as a subscription, so that the two keep their order.
    await operations();
    subscriptions.get(uri)?.unsubscribe();
    subscriptions.delete(uri);
    return {};
  });

  return subscriptions;
}
