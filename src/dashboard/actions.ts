import { withSpilled, type Session } from "../client/session.js";
import { Refusal } from "../task/failure.js";
import type { ToolName } from "../wire/answers.js";
import { DISMISS_METHOD, promptUri, RESUME_METHOD, REVIEW_METHOD } from "../wire/resources.js";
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
const REQUESTS = { review: REVIEW_METHOD, dismiss: DISMISS_METHOD, resume: RESUME_METHOD };

type Action = (args: Record<string, unknown>) => Promise<unknown>;

/** By the path that the page posts to. */
export function actionsOf(session: Session, feed: Feed): Map<string, Action> {
  const ofDaemon: [string, Action][] = [
    ...TOOLS.map((tool): [string, Action] => [
      `call/${tool}`,
      async (args) => withSpilled<object>(await session.call(tool, args)),
    ]),
    ...Object.entries(REQUESTS).map(([path, method]): [string, Action] => [
      path,
      (args) => session.request(method, args),
    ]),
    ["prompt", async ({ task_id }) => ({ text: await session.read(promptUri(String(task_id))) })],
    ["older", () => feed.refresh(true)],
  ];
  const ifRunning =
    (action: Action): Action =>
    (args) =>
      session.connected$.value
        ? action(args)
        : Promise.reject(new Refusal("disconnected", "The daemon is not running."));
  return new Map([
    ...ofDaemon.map(([path, action]): [string, Action] => [path, ifRunning(action)]),
    ["reconnect", () => feed.refresh()],
  ]);
}
