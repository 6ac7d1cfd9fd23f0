import { firstValueFrom } from "rxjs";
import { hasEnded } from "../client/format.js";
import { retryOnDisconnect, withSpilled, type Session } from "../client/session.js";
import type { LogLine } from "../task/events.js";
import type { Brief, TaskStatus } from "../wire/answers.js";
import { logUri } from "../wire/resources.js";
import { EXIT, type JsonFlag } from "./command.js";
import { exitCodeOf, printSummary, requestLines, wholeResult, wordsOf } from "./report.js";
import { err, out, printJson, safe } from "./terminal.js";

/** A task's log from a cursor, page by page. While `isDone` says no, it follows the task's log buffer. */
export async function* logPages(
  session: Session,
  id: string,
  isDone: (page: TaskStatus) => boolean,
  from = 0,
): AsyncGenerator<TaskStatus> {
  const updates: (LogLine[] | undefined)[] = [];
  const listening = session.updated$.subscribe(({ lines }) => updates.push(lines));
  let isSubscribed = false;
  let page: TaskStatus | undefined;
  try {
    for (let cursor = from; ; cursor = page.log_cursor ?? cursor) {
      const lines = page?.more_logs ? undefined : updates.shift();
      // Pushed lines that follow on need no call. After a gap or any other change, a snapshot catches up.
      if (page?.status === "running" && lines?.[0]?.n === cursor + 1)
        page = {
          ...page,
          logs: lines.map(({ text }) => text),
          log_cursor: cursor + lines.length,
          activity: lines.at(-1)?.text,
        };
      else {
        updates.length = 0;
        page = withSpilled(
          await retryOnDisconnect(() => session.call("get_task_status", { task_id: id, logs_after: cursor })),
        );
      }
      yield page;
      if (page.more_logs) continue;
      if (isDone(page)) return;
      if (!isSubscribed) await session.subscribe(logUri(page.task_id)).then(() => updates.unshift(undefined));
      else if (updates.length === 0) await firstValueFrom(session.updated$);
      isSubscribed = true;
    }
  } finally {
    listening.unsubscribe();
  }
}

/** After `run` and `send`: progress on stderr, the result on stdout. Returns the exit code. */
export async function followToEnd(
  session: Session,
  started: Brief,
  { detach, json }: JsonFlag & { detach?: boolean },
): Promise<number> {
  const id = started.task_id;
  if (detach) {
    if (json) printJson(started);
    else out.line(id);
    return EXIT.ok;
  }
  process.once("SIGINT", () => {
    err.line(
      `\nDetached; the task goes on.\n  follow: claude-orchestrator logs -f ${id}\n  stop:   claude-orchestrator stop ${id}`,
    );
    process.exit(EXIT.detached);
  });
  err.line(`task ${id}`, "dim");

  let lastNotice: string | undefined;
  const isDone = ({ status }: TaskStatus): boolean => hasEnded(status) || status === "blocked";
  for await (const { logs = [], request, status, activity } of logPages(session, id, isDone)) {
    for (const line of logs) err.line(`  ${safe(line)}`, "dim");
    const notice = request
      ? requestLines(id, request).join("\n")
      : status === "queued"
        ? safe(activity ?? "")
        : undefined;
    if (notice && notice !== lastNotice) err.line(notice, "yellow");
    lastNotice = notice;
  }
  // A stopped task shows as such a moment before its changes are recorded.
  await retryOnDisconnect(() => session.call("wait_for_tasks", { task_ids: [id] }));
  const task = await retryOnDisconnect(() =>
    json ? session.call("get_task_result", { task_id: id }) : wholeResult(session, id),
  );
  if (json) printJson(task);
  else {
    const text =
      task.structured_output === undefined ? wordsOf(task) : JSON.stringify(task.structured_output, null, 2);
    if (text) out.line(safe(text));
    printSummary(task, err);
  }
  return exitCodeOf(task.status);
}
