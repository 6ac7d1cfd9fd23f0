import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import {
  catchError,
  debounceTime,
  EMPTY,
  filter,
  finalize,
  fromEvent,
  groupBy,
  ignoreElements,
  map,
  merge,
  mergeMap,
  of,
  takeLast,
  tap,
  timer,
  type Observable,
} from "rxjs";
import { Branches } from "../api/branches.js";
import { Report } from "../api/conversation-view.js";
import type { Ports } from "../api/ports.js";
import { reportRow } from "../api/words.js";
import { messageOf } from "../system/failure.js";
import { daemonPrefix, type Environment } from "../system/process/environment.js";
import { shellCommand } from "../system/process/executables.js";
import { withLoginPath } from "../system/process/login-shell.js";
import { runProcess } from "../system/process/run-process.js";
import { deferAsync } from "../system/streams.js";
import { clipStart, oneLine, plural } from "../system/text.js";
import type { LiveTask } from "../task/live-task.js";
import { addUsd } from "../task/spend.js";
import { REPORT_STATES } from "../task/status.js";

// A task's end may only make way for its follow-up or its landing, and requests come in bursts.
const SETTLE_MS = 500;
const AT_ONCE = 4;
const LIMIT_MS = 30_000;

interface Occasion {
  event: "needs_input" | "finished";
  project: string;
  taskId: string;
  env: Environment;
}

/** Runs the user's `notify` command when a task needs input, and when a project's last task ends. */
export class Notifier {
  private pending = 0;

  constructor(
    private readonly ports: Ports,
    private readonly home: string,
    private readonly shutdown: AbortSignal,
  ) {
    const { store } = ports;
    store.live$
      .pipe(
        mergeMap((task) => this.occasionsOf(task)),
        groupBy(({ event, project, taskId }) => (event === "finished" ? project : taskId), {
          duration: (group$) => group$.pipe(debounceTime(SETTLE_MS)),
        }),
        tap(() => this.pending++),
        mergeMap((group$) => group$.pipe(takeLast(1))),
        mergeMap(
          (occasion) =>
            deferAsync(() => this.run(occasion)).pipe(
              catchError((error) => of(ports.log(`notify failed: ${messageOf(error)}`))),
              finalize(() => this.pending--),
            ),
          AT_ONCE,
        ),
      )
      .subscribe();
  }

  get isBusy(): boolean {
    return this.pending > 0;
  }

  private occasionsOf({ id, event$, state }: LiveTask): Observable<Occasion> {
    const { settings, scheduler } = this.ports;
    return event$.pipe(
      filter(({ type }) => (type === "requested" || type === "ended") && Boolean(settings.lenient().notify)),
      map(({ type }) => ({
        event: type === "ended" ? "finished" : "needs_input",
        project: state.spec.project,
        taskId: id,
        env: scheduler.environmentOf(id) ?? process.env,
      })),
    );
  }

  private isStillSo({ event, project, taskId }: Occasion): boolean {
    const { rows, live } = this.ports.store;
    if (event === "needs_input") return rows.get(taskId)?.status === "needs_input";
    const goesOn = ({ state }: LiveTask): boolean => state.spec.project === project && !state.waiting?.next;
    return rows.get(taskId) !== undefined && ![...live.values()].some(goesOn);
  }

  private async run(occasion: Occasion): Promise<Observable<unknown>> {
    const { ports, home } = this;
    const script = ports.settings.lenient().notify;
    if (!script?.trim() || !this.isStillSo(occasion)) return EMPTY;
    const [input, env] = [await this.inputFor(occasion), await withLoginPath(occasion.env)];
    if (this.shutdown.aborted) return EMPTY;
    const command = {
      ...shellCommand(script, env),
      cwd: home,
      marker: `${daemonPrefix(home)}notify-${randomUUID()}`,
      stdin$: of(`${JSON.stringify(input)}\n`),
      end$: merge(timer(LIMIT_MS), fromEvent(this.shutdown, "abort")),
    };
    let output = "";
    const keep = (chunk: Buffer): string => (output = clipStart(output + chunk.toString(), 500));
    return runProcess(command, (stdout$) => stdout$.pipe(tap(keep), ignoreElements())).pipe(
      tap((event) => {
        if (event.type === "exit" && event.code !== 0)
          ports.log(
            `notify ended with ${event.spawnError ?? event.signal ?? event.code}: ${oneLine(output, 500)}`,
          );
      }),
    );
  }

  private async inputFor({ event, project, taskId, env }: Occasion): Promise<object> {
    const report = new Report(this.ports.store, await Branches.ask(this.ports, env, { project }));
    const tasks = report
      .select(undefined, project)
      .shown.map((conversation) => reportRow(report.view(conversation)));
    const counts = REPORT_STATES.flatMap((state) => {
      const { length } = tasks.filter((task) => task.state === state);
      return length > 0 ? `${length} ${state.replace("_", " ")}` : [];
    });
    const caveats = tasks.flatMap(({ caveats = [] }) => caveats).length;
    return {
      event,
      // Holds no subagent's words, so that it can be shown as it is.
      text: `${basename(project)}: ${counts.join(", ")}${caveats > 0 ? `; ${plural(caveats, "caveat")}` : ""}`,
      project,
      task_id: taskId,
      tasks,
      cost_usd: tasks.reduce((sum, { cost_usd = 0 }) => addUsd(sum, cost_usd), 0),
    };
  }
}
