import { setMaxListeners } from "node:events";
import { filter, finalize } from "rxjs";
import { invokeClaude } from "../agent/agent.js";
import { accountOf } from "../agent/billing.js";
import { callerFor, isSubagent, type Client } from "../api/caller.js";
import { identify } from "../api/identify.js";
import type { Needs, Ports } from "../api/ports.js";
import { startFix, stopFixes } from "../api/start/land.js";
import { CheckLock } from "../check/check-lock.js";
import type { CheckRun } from "../check/check-run.js";
import { CHECKS } from "../check/checks.js";
import { fingerprint } from "../check/fingerprint.js";
import { runConfined, runShell } from "../check/shell.js";
import { StartingRuns } from "../check/starting-runs.js";
import { runLanding } from "../land/land.js";
import { MergeIntents } from "../land/merge/merge-intent.js";
import { landingSite } from "../land/site.js";
import { Git, withSettingsIn } from "../system/git/git.js";
import { PortBlocks } from "../system/port-blocks.js";
import { daemonPrefix, MARKER_VARIABLE, type Environment } from "../system/process/environment.js";
import { withLoginPath } from "../system/process/login-shell.js";
import { deferAsync } from "../system/streams.js";
import type { LiveTask } from "../task/live-task.js";
import type { Agent, Job, Shell } from "../task/ports.js";
import { fromProcedure } from "../task/procedure.js";
import { ownEvents } from "../task/records.js";
import { runTask } from "../task/run/run-task.js";
import type { Stage } from "../task/run/run.js";
import { Scheduler } from "../task/scheduler.js";
import { spentBudget } from "../task/start-order.js";
import { directoryOf } from "../task/state.js";
import { historyIn } from "../task/store/history.js";
import { TaskStore } from "../task/store/task-store.js";
import { SharedObjects } from "../work/baseline.js";
import { ownCargoTarget } from "../work/cargo-target.js";
import { inPlace } from "../work/in-place.js";
import { isolated, worktreeEnvironment } from "../work/isolated.js";
import { Migration } from "../work/migration.js";
import { Pool } from "../work/pool/pool.js";
import type { WorkspacePorts } from "../work/workspace.js";
import { Worktrees } from "../work/worktrees.js";
import { taskEnvironment } from "./client-environment.js";
import { hasHooks } from "./guidance.js";
import { Sandboxes } from "./sandboxes.js";
import { ConfigFile } from "./settings/config-file.js";
import { projectFilesOf } from "./settings/trust.js";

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
    startingRuns: new StartingRuns(),
    fingerprint,
    history,
    settings,
    isDailyBudgetSpent,
  };
  const markerOf = (name: string): string => daemonPrefix(home) + name;
  // Git gets the daemon's marker, so that it is ended after a crash, and no task's, so that a stop does not cut it short.
  const git: WorkspacePorts["git"] = async (directory, { clientEnv, signal }) => {
    const env = { ...(await withLoginPath(clientEnv)), [MARKER_VARIABLE]: markerOf("git") };
    const untilShutdown = Git.in(directory, env).until(shutdown, GIT_GRACE_MS);
    return signal ? untilShutdown.until(signal, GIT_GRACE_MS) : untilShutdown;
  };
  const migration = new Migration(home, { records: store, git }, log);

  const isAttached = (conversation: string): boolean => scheduler.isAttached(conversation);
  const pool = new Pool(home, () => settings.lenient().kept_worktrees);
  const portBlocks = new PortBlocks();
  const sandboxes = new Sandboxes({ home, store, settings, log });
  const worktrees = new Worktrees({
    home,
    pool,
    records: store,
    git,
    migrate: migration.runFor.bind(migration),
    isAttached,
    log,
  });
  const objects = new SharedObjects(home, () => [...store.live.values()].map(({ state }) => state));
  const inWorktree = isolated(worktrees);
  const workspaces = {
    none: inPlace({ records: store, git }, objects),
    worktree: {
      ...inWorktree,
      prepare: (job: Job) => fromProcedure(ownEvents(store, job.task.id, inWorktree.prepare(job))),
      settle: (job: Job) => fromProcedure(ownEvents(store, job.task.id, inWorktree.settle(job))),
    },
  };
  const workspaceOf: Ports["workspaceOf"] = ({ options }) => workspaces[options.isolation ?? "none"];

  const runOf = (task: LiveTask, clientEnv: Environment, env: () => Promise<Environment>): CheckRun => {
    const child = { marker: markerOf(task.id), onOutput: () => (task.lastOutputAt = Date.now()) };
    const silenceLimits = {
      stalled: () => settings.lenient().stall_seconds * 1000,
      background: () => settings.lenient().background_seconds * 1000,
    };
    const workspace = workspaceOf(task.state.spec);
    const systemPromptFile = store.fileOf(task.id, "system-prompt.txt");
    const envIn = async (cwd: string, checkout = task.state.worktree?.path): Promise<Environment> => {
      const users = await env();
      return { ...users, ...(checkout && ownCargoTarget(checkout, cwd, users)) };
    };
    const agent: Agent = (invocation) =>
      deferAsync(async () => {
        const { state } = task;
        const users = await envIn(directoryOf(state));
        const own = {
          // It is told to commit, and a locked key would ask for its passphrase. The landing signs.
          ...(state.spec.aim ? withSettingsIn(users, [["commit.gpgSign", "false"]]) : users),
          ...(state.worktree && worktreeEnvironment(worktrees, state.worktree)),
        };
        const context = {
          ...child,
          task,
          env: own,
          silenceLimits,
          systemPromptFile,
        };
        return state.permission === "sandboxed"
          ? sandboxes.around(task, { env: own, cwd: directoryOf(state), isCli: true }, (sandbox) =>
              invokeClaude({ ...context, sandbox }, invocation),
            )
          : invokeClaude(context, invocation);
      });
    const shell: Shell = (script, options = {}) =>
      deferAsync(async () => {
        const cwd = options.cwd ?? directoryOf(task.state);
        const spec = {
          ...child,
          script,
          cwd,
          env: { ...(await envIn(cwd, options.folder)), ...options.env },
          logFile: options.log && store.fileOf(task.id, options.log),
          onLine: options.onLine,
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
      worktree: workspace === workspaces.worktree ? workspaces.worktree : undefined,
      ...shared,
      latest: {},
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
  const stagesOf = (task: LiveTask, run: CheckRun): Stage => {
    const { spec } = task.state;
    const plan = spec.landing;
    if (!plan) return runTask(run, CHECKS);
    const caller = callerFor(spec, run.clientEnv);
    return runLanding({
      ...run,
      plan,
      site: landingSite(ports, run, plan),
      startFix: (fix) => startFix({ ...ports, caller }, task, fix),
      stopFixes: () => stopFixes({ ...ports, caller }, task),
    });
  };
  const scheduler = new Scheduler({ store, settings, accountOf, run: lifeOf });
  const ports = {
    store,
    scheduler,
    settings,
    worktrees,
    migration,
    merges: new MergeIntents(home, store, log),
    workspaceOf,
    projectFiles: projectFilesOf(home),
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
