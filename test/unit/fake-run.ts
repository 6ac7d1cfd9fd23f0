import { concat, defer, lastValueFrom, tap } from "rxjs";
import { CheckLock } from "../../src/check/check-lock.js";
import { CHECKS } from "../../src/check/checks.js";
import { Prechecks } from "../../src/check/prove/prechecks.js";
import { runTask } from "../../src/task/run/run-task.js";
import { historyIn } from "../../src/task/store/history.js";
import { fakeSettings, fakeStore, turn } from "./fake-store.js";

// A new port method needs one line here: what it does when a test does not care.
const WORKSPACE = {
  prepare: () => [],
  noteBaseline: () => [],
  requireIntact: () => {},
  beforeCheck: () => [],
  afterCheck: () => [],
  linksBack: async () => [],
  compare: async () => undefined,
  settle: () => [{ type: "changed", files: [] }],
  fingerprint: async () => ({}),
  unresolvedConflicts: async () => [],
};

/** What the agent emits for one invocation. */
export const answers = (result = {}, end = {}) => [
  { type: "session", id: "s1" },
  turn({ text: "done", ...result }),
  { type: "agent_end", ...end },
];

/** What the shell emits for one command. */
export const exits = (code, fields = {}) => [
  { type: "shell_result", code, ending: `exited with ${code}`, couldNotRun: false, output: "", ...fields },
];

/** Gives the replies in order, and then the last one again. A reply is a stream, or a function that returns one. */
function inTurn(replies) {
  let next = 0;
  return (...args) => {
    const reply = replies[Math.min(next++, replies.length - 1)];
    return typeof reply === "function" ? reply(...args) : reply;
  };
}

/**
 * A `Run` for a real live task, on fake ports. `agent` and `shell` list their replies, `workspace` replaces
 * single methods, and `store` may hold earlier tasks. `calls` names what the ports were asked, in order.
 */
export function fakeRun({
  options = {},
  spec = {},
  past = [],
  store = fakeStore(),
  settings = {},
  agent = [answers()],
  shell = [exits(0)],
  workspace = {},
  ...rest
} = {}) {
  const task = store.add("task", { options, ...spec }, past);
  const [calls, invocations] = [[], []];
  const noted =
    (name, method) =>
    (...args) => {
      calls.push(name);
      return method(...args);
    };
  const [agentReply, shellReply] = [noted("agent", inTurn(agent)), noted("shell", inTurn(shell))];
  const ports = Object.fromEntries(
    Object.entries({ ...WORKSPACE, ...workspace }).map(([name, method]) => [name, noted(name, method)]),
  );
  const run = {
    task,
    agent(invocation) {
      invocations.push(invocation);
      return concat(
        invocation.ready$,
        defer(() => agentReply(run, invocation)),
      );
    },
    shell: (script) => defer(() => shellReply(run, script)),
    workspace: ports,
    worktree: ports,
    fingerprint: ports.fingerprint,
    checkLock: new CheckLock(),
    prechecks: new Prechecks(),
    history: historyIn(store),
    settings: fakeSettings(settings),
    isDailyBudgetSpent: () => false,
    clientEnv: {},

    ...rest,

    calls,
    invocations,
    events: store.events(task.id),
    /** Adds an event from outside the pipeline, as a stop does. */
    emit: (event) => store.emit(task.id, event),
  };
  return run;
}

/** Feeds a stage's events to the task, as the scheduler does. */
export const fed = (run, stage$) => stage$.pipe(tap(run.emit));

/** Runs the task for one slot. */
export async function finish(run) {
  await lastValueFrom(fed(run, runTask(run, CHECKS)));
  return run;
}
