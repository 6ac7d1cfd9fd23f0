import { promptUri } from "../api/protocol.js";
import type { ParamsOf, RequestName } from "../api/requests.js";
import type { ToolName } from "../api/tools/index.js";
import type { Session } from "../daemon/client/session.js";
import { Refusal } from "../system/failure.js";
import type { Feed } from "./feed.js";

// What the page may ask. It can continue a conversation, and cannot begin one.
const TOOLS: ToolName[] = [
  "get_task_status",
  "get_task_result",
  "answer_task",
  "steer_task",
  "stop_task",
  "send_instruction",
  "verify_task",
  "merge_task",
  "undo_merge",
  "land_tasks",
];
const REQUESTS: RequestName[] = ["review", "branch", "losses", "dismiss", "resume"];

type Handler = (args: Record<string, unknown>) => Promise<unknown>;

/** By the path that the page posts to. */
export function actionsOf(session: Session, feed: Feed): Map<string, Handler> {
  const ofDaemon: [string, Handler][] = [
    ...TOOLS.map((tool): [string, Handler] => [
      `call/${tool}`,
      async (args) => (await session.call(tool, args)).data,
    ]),
    ...REQUESTS.map((name): [string, Handler] => [
      name,
      (args) => session.ask(name, args as ParamsOf<RequestName>),
    ]),
    ["prompt", async ({ task_id }) => ({ text: await session.read(promptUri(String(task_id))) })],
    ["older", () => Promise.resolve(feed.showOlder())],
  ];
  const ifRunning =
    (handler: Handler): Handler =>
    (args) =>
      session.connected$.value
        ? handler(args)
        : Promise.reject(new Refusal("disconnected", "The daemon is not running."));
  return new Map([
    ...ofDaemon.map(([path, handler]): [string, Handler] => [path, ifRunning(handler)]),
    ["reconnect", () => session.reconnect()],
  ]);
}
