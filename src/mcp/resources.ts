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
import { auditTime, filter, type Subscription } from "rxjs";
import type { Caller } from "../orchestrator/caller.js";
import type { Core } from "../orchestrator/core.js";
import { normalId } from "../orchestrator/dependencies.js";
import { readLog } from "../store/log-page.js";
import type { Change } from "../store/task-store.js";
import { messageOf } from "../task/failure.js";
import { logUri, OVERVIEW_URI, TASKS_URI, taskUri } from "../wire/resources.js";
import { withinLimit } from "./answer-size.js";
import { overviewOf } from "./overview.js";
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
  concerns: (change: Change) => boolean;
}

function resourceAt(core: Core, project: string, uri: string): Resource {
  const { store } = core;
  if (uri === OVERVIEW_URI)
    return { mimeType: JSON_TYPE, read: () => JSON.stringify(overviewOf(core)), concerns: () => true };
  if (uri === TASKS_URI)
    return {
      mimeType: JSON_TYPE,
      read: () => JSON.stringify({ tasks: newestFirst(core, project).slice(0, PAGE_TASKS).map(rowView) }),
      concerns: ({ id, kind }) => kind === "status" && (store.rows.get(id)?.project ?? project) === project,
    };
  const [given = "", part, ...rest] = uri.startsWith(`${TASKS_URI}/`)
    ? uri.slice(TASKS_URI.length + 1).split("/")
    : [];
  if (!given || rest.length > 0 || (part !== undefined && part !== "log"))
    throw new McpError(
      RESOURCE_NOT_FOUND,
      `No such resource. Use ${taskUri("{task_id}")} or ${logUri("{task_id}")}.`,
    );
  let id: string;
  try {
    id = store.row(normalId(given)).id;
  } catch (error) {
    throw new McpError(RESOURCE_NOT_FOUND, messageOf(error));
  }
  const concerns = (change: Change): boolean => change.id === id;
  if (!part)
    return {
      mimeType: JSON_TYPE,
      read: () => JSON.stringify(withinLimit(core, statusView(core, store.state(id)))),
      concerns,
    };
  const read = (): string =>
    readLog(store, id, Math.max(0, store.state(id).logCount - LOG_LINES))
      .map(({ text }) => text)
      .join("\n");
  return { mimeType: "text/plain", read, concerns };
}

const newestFirst = ({ store }: Core, project: string): ReturnType<Core["store"]["rows"]["all"]> =>
  store.rows
    .all()
    .filter((row) => row.project === project)
    .reverse();

/** Serves tasks and their logs as resources. Returns the connection's subscriptions, for it to end. */
export function serveResources(
  server: Server,
  core: Core,
  caller: () => Promise<Caller>,
): Map<string, Subscription> {
  const subscriptions = new Map<string, Subscription>();

  server.setRequestHandler(ListResourceTemplatesRequestSchema, () => ({ resourceTemplates: TEMPLATES }));

  server.setRequestHandler(ListResourcesRequestSchema, async ({ params }) => {
    const start = Math.max(0, Number(params?.cursor) || 0);
    const rows = newestFirst(core, (await caller()).project);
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
    const { mimeType, read } = resourceAt(core, (await caller()).project, uri);
    return { contents: [{ uri, mimeType, text: read() }] };
  });

  server.setRequestHandler(SubscribeRequestSchema, async ({ params: { uri } }, { signal }) => {
    const { concerns } = resourceAt(core, (await caller()).project, uri);
    if (signal.aborted || subscriptions.has(uri)) return {};
    if (subscriptions.size >= MAX_SUBSCRIPTIONS)
      throw new McpError(
        ErrorCode.InvalidRequest,
        "The limit is 2,000 subscriptions. Unsubscribe from ended tasks.",
      );
    const notify = (): void => void server.sendResourceUpdated({ uri }).catch(() => undefined);
    subscriptions.set(uri, core.store.change$.pipe(filter(concerns), auditTime(NOTIFY_MS)).subscribe(notify));
    return {};
  });

  server.setRequestHandler(UnsubscribeRequestSchema, async ({ params: { uri } }) => {
    // After the same wait as a subscription, so that the two keep their order.
    await caller();
    subscriptions.get(uri)?.unsubscribe();
    subscriptions.delete(uri);
    return {};
  });

  return subscriptions;
}
