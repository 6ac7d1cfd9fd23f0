import { setTimeout as sleep } from "node:timers/promises";
import { retryOnDisconnect, Session } from "../daemon/client/session.js";
import { Refusal } from "../system/failure.js";
import { openHome } from "../system/home.js";
import { someOf } from "../system/text.js";
import { isOver, newsOf, type Chat, type Sighting } from "./chat.js";

// Also how soon a hook notices that a later one has taken over.
const WAIT_SECONDS = 10;
const ASKING_MS = 1000;
const MAX_NAMED = 50;

const isAtRest = (task: Sighting): boolean => isOver(task) || task.status === "blocked";
const isAsking = ({ status }: Sighting): boolean => status === "needs_input";

/** Waits until the chat's tasks have all ended or one needs input, and tells Cursor. Says whether it did. */
export async function wake(chat: Chat, isOurTurn: () => boolean): Promise<boolean> {
  // In a project's folder this would count as its client, and waiting tasks would start with the hook's environment.
  process.chdir(openHome());
  const session = await Session.open();
  // Another call would start the daemon that the user has just stopped.
  session.stopped$.subscribe(() => session.close());
  try {
    while (isOurTurn()) {
      const known = chat.pending();
      const tasks = await Promise.all([...known.keys()].map((id) => look(session, id)));
      const continued = tasks.flatMap(({ task_id, status, continued_by }) =>
        continued_by && ["failed", "interrupted"].includes(status)
          ? [
              { task_id, status },
              { task_id: continued_by, status: "queued" },
            ]
          : [],
      );
      // What went on by itself after a crash is no news until that has ended.
      chat.note(continued);
      if (continued.length > 0) continue;
      const news = tasks.filter(
        (task) => (isAtRest(task) || isAsking(task)) && known.get(task.task_id) !== newsOf(task),
      );
      if (tasks.every(isAtRest) || news.some(isAsking))
        return news.length > 0 && isOurTurn() && (await tell(chat, news));
      // A wait returns at once while a task asks, and the chat has been told of that.
      if (tasks.some(isAsking)) await sleep(ASKING_MS);
      else
        await retryOnDisconnect(() =>
          session.call("wait_for_tasks", { task_ids: [...known.keys()], timeout_seconds: WAIT_SECONDS }),
        ).catch(unlessRemoved);
    }
    return false;
  } finally {
    session.close();
  }
}

function unlessRemoved(error: unknown): void {
  if (!(error instanceof Refusal && error.code === "unknown_task")) throw error;
}

const look = (session: Session, task_id: string): Promise<Sighting & { continued_by?: string }> =>
  retryOnDisconnect(() => session.call("get_task_status", { task_id })).then(
    ({ data }) => data.task,
    (error: unknown) => (unlessRemoved(error), { task_id, status: "removed" }),
  );

/** The message is submitted as the user's own, so it holds no name and no word of a subagent. */
async function tell(chat: Chat, news: Sighting[]): Promise<boolean> {
  const asking = news.filter(isAsking);
  const list = someOf(
    [...new Set([...asking, ...news])].map(({ task_id, status }) => `${task_id} ${status}`),
    MAX_NAMED,
  );
  const wasHalted = news.some(({ status }) => ["stopped", "interrupted", "removed"].includes(status));
  const next =
    asking.length > 0
      ? "Call get_task_status for what is asked."
      : wasHalted
        ? "Call get_report. Ask me before you continue what was stopped or interrupted."
        : "Call get_report, and go on.";
  const line = JSON.stringify({ followup_message: `[claude-orchestrator] ${list}. ${next}` });
  // If Cursor has stopped listening, the chat has not been told.
  const error = await new Promise((resolve) =>
    process.stdout.on("error", resolve).write(`${line}\n`, resolve),
  );
  if (!error) chat.note(news);
  return true;
}
