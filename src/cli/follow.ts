import {
  concat,
  concatMap,
  defer,
  EMPTY,
  expand,
  lastValueFrom,
  merge,
  of,
  takeWhile,
  tap,
  type Observable,
} from "rxjs";
import { logUri } from "../api/protocol.js";
import type { TaskView } from "../api/task-view.js";
import type { Reply } from "../api/tools/index.js";
import { retryOnDisconnect, type Session } from "../daemon/client/session.js";
import { hasEnded } from "../dashboard/format.js";
import type { LogLine } from "../task/events.js";
import { EXIT, type JsonFlag } from "./command.js";
import { activityOf, exitCodeOf, printSummary, requestLines, wordsOf } from "./print-task.js";
import { err, out, printJson, safe } from "./terminal.js";

type Page = Reply<"get_task_status">;

/** A task's log from a cursor, page by page. Until it `isDone`, this follows the task's log buffer. */
export function logPages(
  session: Session,
  given: string,
  isDone: (task: TaskView) => boolean,
  from = 0,
): Observable<Page> {
  let last: Page | undefined;
  const cursor = (): number => last?.answer.log_cursor ?? from;
  const read$ = defer(() =>
    retryOnDisconnect(() =>
      session.call("get_task_status", { task_id: last?.answer.task_id ?? given, logs_after: cursor() }),
    ),
  ).pipe(tap((page) => (last = page)));
  const catchUp$ = read$.pipe(expand(({ answer }) => (answer.more_logs ? read$ : EMPTY)));
  // Pushed lines that follow on need no call. After a gap or any other change, a snapshot catches up.
  const onNotice = (lines: LogLine[] | undefined): Observable<Page> => {
    if (last?.answer.status !== "running" || lines?.[0]?.n !== cursor() + 1) return catchUp$;
    const logs = lines.map(({ text }) => text);
    last = {
      ...last,
      answer: { ...last.answer, logs, log_cursor: cursor() + logs.length, activity: logs.at(-1) },
    };
    return of(last);
  };
  const follow$ = defer(() =>
    merge(session.follow<LogLine[]>(logUri(last?.answer.task_id ?? given)), of(undefined)),
  );
  return concat(catchUp$, follow$.pipe(concatMap(onNotice))).pipe(
    takeWhile(({ answer, data }) => Boolean(answer.more_logs) || !isDone(data.task), true),
  );
}

export interface FollowFlags extends JsonFlag {
  detach?: boolean;
}

/** For `--detach`: the ids, or under `--json` the tool's answer. */
export function printStarted(ids: string[], answer?: object | false): number {
  if (answer) printJson(answer);
  else out.lines(ids);
  return EXIT.ok;
}

export function detachOnInterrupt(whatGoesOn: string): void {
  process.once("SIGINT", () => {
    err.line(`\nDetached; ${whatGoesOn}`);
    process.exit(EXIT.detached);
  });
}

/** After a task has been started: progress on stderr, the result on stdout. Returns the exit code. */
export async function followToEnd(
  session: Session,
  started: { data: TaskView; answer: object },
  { detach, json }: FollowFlags,
): Promise<number> {
  const id = started.data.task_id;
  if (detach) return printStarted([id], json && started.answer);
  detachOnInterrupt(
    `the task goes on.\n  follow: claude-orchestrator logs -f ${id}\n  stop:   claude-orchestrator stop ${id}`,
  );
  err.line(`task ${id}`, "dim");
  let lastNotice: string | undefined;
  const show = ({ answer: { logs = [] }, data: { task } }: Page): void => {
    for (const line of logs) err.line(`  ${safe(line)}`, "dim");
    const waiting = task.status === "queued" ? safe(activityOf(task) ?? "") : undefined;
    const notice = task.request ? requestLines(id, task.request).join("\n") : waiting;
    if (notice && notice !== lastNotice) err.line(notice, "yellow");
    lastNotice = notice;
  };
  await lastValueFrom(
    logPages(session, id, ({ status }) => hasEnded(status) || status === "blocked").pipe(tap(show)),
  );

  // A stopped task shows as such a moment before its changes are recorded.
  await retryOnDisconnect(() => session.call("wait_for_tasks", { task_ids: [id] }));
  const { data: task, answer } = await retryOnDisconnect(() =>
    session.call("get_task_result", { task_id: id }),
  );
  if (json) printJson(answer);
  else {
    const text =
      task.structured_output === undefined ? wordsOf(task) : JSON.stringify(task.structured_output, null, 2);
    if (text) out.line(safe(text));
    printSummary(task, err);
  }
  return exitCodeOf(task.status);
}
