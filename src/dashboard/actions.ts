import { promptUri } from "../api/protocol.js";
import type { RequestName } from "../api/requests.js";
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

type Handler = (args: Record<string, unknown>) => unknown;

/** What answers a post to this path, if the page may ask it. */
export function actionAt(path: string, session: Session, feed: Feed): Handler | undefined {
  if (path === "reconnect") return () => session.reconnect();
  const tool = TOOLS.find((name) => path === `call/${name}`);
  const request = REQUESTS.find((name) => path === name);
  if (!tool && !request && path !== "prompt" && path !== "older") return undefined;
  return async (args) => {
    if (!session.connected$.value) throw new Refusal("disconnected", "The daemon is not running.");
    if (tool) return (await session.call(tool, args)).data;
    if (request) return session.ask(request, args);
    return path === "older"
      ? feed.showOlder()
      : { text: await session.read(promptUri(String(args["task_id"]))) };
  };
}
