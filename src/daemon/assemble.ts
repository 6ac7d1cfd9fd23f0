import { setMaxListeners } from "node:events";
import { filter, finalize } from "rxjs";
import { accountOf } from "../claude/account.js";
import { invokeClaude, type Agent } from "../claude/agent.js";
import { Git } from "../git/git.js";
import { isSubagent, callerFor } from "../operations/caller.js";
import { identify, type Client } from "../operations/identify.js";
import { continueOnBase } from "../operations/land.js";
import type { Needs, Ports } from "../operations/ports.js";
import { CheckLock } from "../pipeline/check-lock.js";
import { Prechecks } from "../pipeline/prechecks.js";
import { runLanding } from "../pipeline/run-landing.js";
import { runTask } from "../pipeline/run-task.js";
import type { Run, Stage } from "../pipeline/run.js";
import { withLoginPath } from "../process/login-shell.js";
import { daemonPrefix, MARKER_VARIABLE, type Environment } from "../process/marker.js";
import { PortBlocks } from "../process/port-blocks.js";
import { runShell, type Shell } from "../process/shell.js";
import { runConfined } from "../sandbox/run-confined.js";
import { spentBudget } from "../scheduler/plan.js";
import { Scheduler } from "../scheduler/scheduler.js";
import { ConfigFile } from "../settings/config-file.js";
import { historyIn } from "../store/history.js";
import { TaskStore } from "../store/task-store.js";
import { deferAsync } from "../task/defer-async.js";
import type { LiveTask } from "../task/live-task.js";
import { directoryOf } from "../task/state.js";
import { inPlace } from "../workspace/in-place.js";
import { isolated } from "../workspace/isolated.js";
import { landingSite } from "../workspace/landing/site.js";
import { MergeIntents } from "../workspace/merge-intent.js";
import { OldRefs } from "../workspace/old-refs.js";
import { Pool } from "../workspace/prepared/pool.js";
import { SharedObjects } from "../workspace/shared-objects.js";
import type { WorkspacePorts } from "../workspace/workspace.js";
import { Worktrees } from "../workspace/worktrees.js";
import { hasHooks } from "./guidance.js";
import { Sandboxes } from "./sandboxes.js";
import { taskEnvironment } from "./task-environment.js";

// After a stop, each git command gets this long. One that needs more is taken to hang; the files stay for a later try.
const GIT_GRACE_MS = 4000;

/** Fires when the task is told to stop or runs out of time, even if it was ending already. */
function stopSignalOf(task: LiveTask): AbortSignal {
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  task.event$
    .pipe(
      filter(
        (event) => event.type === "ending" && (event.status !== "failed" || event.error?.code === "timeout"),
      ),
    )
    .subscribe(() => stop.abort());
  if (task.state.ending?.status === "stopped") stop.abort();
  return stop.signal;
}

/** Wires one home's parts together. The scheduler starts no task until it is opened. */
export function assemble(home: string, log: (line: string) => void, shutdown: AbortSignal): Ports {
  const settings = new ConfigFile(home);
  const store = new TaskStore(home, log);
  const history = historyIn(store);
  const isDailyBudgetSpent = (): boolean => Boolean(spentBudget(store.rows, settings.lenient(), Date.now()));
  const shared = {
    checkLock: new CheckLock(),
    prechecks: new Prechecks(),
    history,
    settings,
    isDailyBudgetSpent,
  };
  const markerOf = (name: string): string => daemonPrefix(home) + name;
  // Marked as ours, so that it does not work on after a crash, but as no task's, so that a stop does not cut it short.
  const gitIn: WorkspacePorts["git"] = async (directory, { clientEnv, signal }) => {
    const env = { ...(await withLoginPath(clientEnv)), [MARKER_VARIABLE]: markerOf("git") };
    const untilShutdown = Git.in(directory, env).until(shutdown, GIT_GRACE_MS);
    return signal ? untilShutdown.until(signal, GIT_GRACE_MS) : untilShutdown;
  };
  const oldRefs = new OldRefs(home, { records: store, git: gitIn }, log);
  const { git } = oldRefs;

  const isAttached = (conversation: string): boolean => scheduler.isAttached(conversation);
  const pool = new Pool(home, () => settings.lenient().kept_worktrees);
  const portBlocks = new PortBlocks();
  const sandboxes = new Sandboxes({ home, store, settings, log });
  const worktrees = new Worktrees({ home, pool, records: store, git, isAttached, log });
  const objects = new SharedObjects(home, () => [...store.live.values()].map(({ state }) => state));
  const workspaces = { none: inPlace({ records: store, git }, objects), worktree: isolated(worktrees) };
  const workspaceOf: Ports["workspaceOf"] = ({ options }) => workspaces[options.isolation ?? "none"];

  const runOf = (task: LiveTask, clientEnv: Environment, env: () => Promise<Environment>): Run => {
    const child = { marker: markerOf(task.id), onOutput: () => (task.lastOutputAt = Date.now()) };
    const silenceLimits = {
      stalled: () => settings.lenient().stall_seconds * 1000,
      background: () => settings.lenient().background_seconds * 1000,
    };
    const workspace = workspaceOf(task.state.spec);
    const systemPromptFile = store.fileOf(task.id, "system-prompt.txt");
    const agent: Agent = (invocation) =>
      deferAsync(async () => {
        const { state } = task;
        const own = { ...(await env()), ...workspace.agentEnvironment(state) };
        const context = {
          ...child,
          task,
          env: own,
          silenceLimits,
          systemPromptFile,
          isLogFull: () => store.isLogFull(task.id),
        };
        return state.permission === "sandboxed"
          ? sandboxes.around(task, { env: own, cwd: directoryOf(state), isCli: true }, (sandbox) =>
              invokeClaude({ ...context, sandbox }, invocation),
            )
          : invokeClaude(context, invocation);
      });
    const shell: Shell = (script, options = {}) =>
      deferAsync(async () => {
        const spec = {
          ...child,
          script,
          cwd: options.cwd ?? directoryOf(task.state),
          env: { ...(await env()), ...options.env },
          logFile: options.log && store.fileOf(task.id, options.log),
          halt$: task.halt$,
          silenceMs: silenceLimits.stalled,
        };
        return task.state.isSandboxed
          ? sandboxes.around(task, { ...spec, folder: options.folder }, (sandbox) =>
              runConfined(spec, sandbox),
            )
          : runShell(spec);
      });
    const requireSandbox = (): Promise<void> => {
      const { permission, spec } = task.state;
      return sandboxes.require(clientEnv, permission === "sandboxed" && !spec.kind ? spec.cli : undefined);
    };
    return {
      task,
      agent,
      shell,
      requireSandbox,
      workspace,
      ...shared,
      clientEnv,
      signal: stopSignalOf(task),
    };
  };
  const lifeOf = (task: LiveTask, env: Environment = process.env): Stage => {
    const { read, release } = taskEnvironment(task.state.spec, env, portBlocks);
    return stagesOf(task, runOf(task, env, read)).pipe(
      finalize(release),
      finalize(() => sandboxes.close(task)),
    );
  };
  const stagesOf = (task: LiveTask, run: Run): Stage => {
    const { spec } = task.state;
    const plan = spec.landing;
    if (!plan) return runTask(run);
    const caller = callerFor(spec, run.clientEnv);
    return runLanding({
      ...run,
      plan,
      site: landingSite(ports, run, plan),
      continueTask: (...args) => continueOnBase({ ...ports, caller }, task, ...args),
    });
  };
  const scheduler = new Scheduler({ store, settings, accountOf, run: lifeOf });
  const ports = {
    store,
    scheduler,
    settings,
    worktrees,
    oldRefs,
    merges: new MergeIntents(home, store, log),
    workspaceOf,
    sandboxes,
    log,
  };
  scheduler.start();
  return ports;
}

/** Who a client is that has connected. Some of its project's recovered tasks go on in its environment. */
export function clientOf(
  ports: Ports,
  home: string,
  client: Omit<Client, "isSubagent">,
  root: string | undefined,
): Needs<keyof Ports> {
  const { store, scheduler } = ports;
  const caller = identify(
    store.rows,
    { ...client, isSubagent: () => isSubagent(store, daemonPrefix(home), client) },
    root,
  );
  if (scheduler.orphansOf(caller.project).length > 0 && !caller.isSubagent())
    scheduler.offer(caller.project, caller.env);
  return { ...ports, caller: { ...caller, hasHooks: () => hasHooks(caller, home) } };
}
