import { concat, defer, lastValueFrom, tap } from "rxjs";
import { CheckLock } from "../../src/check/check-lock.js";
import { CHECKS } from "../../src/check/checks.js";
import { StartingRuns } from "../../src/check/starting-runs.js";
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
  { type: "shell_result", code, ending: `exited with ${code}`, output: "", ...fields },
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
    shell: (script, { onLine } = {}) =>
      defer(() => shellReply(run, script)).pipe(
        tap(({ output }) => output?.split("\n").forEach((line) => onLine?.(line))),
      ),
    workspace: ports,
    worktree: ports,
    fingerprint: ports.fingerprint,
    checkLock: new CheckLock(),
    startingRuns: new StartingRuns(),
    latest: {},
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

/** What node:test prints for tests such as "a !b ~c": `a` passes, `b` fails and `c` is skipped. */
export function tap13(tests) {
  const all = tests.split(" ").filter(Boolean);
  const count = (mark) => all.filter((test) => test[0] === mark).length;
  const lines = all.map((test, at) =>
    test[0] === "!"
      ? `not ok ${at + 1} - ${test.slice(1)}`
      : test[0] === "~"
        ? `ok ${at + 1} - ${test.slice(1)} # SKIP`
        : `ok ${at + 1} - ${test}`,
  );
  const totals = [
    `# tests ${all.length}`,
    `# pass ${all.length - count("!") - count("~")}`,
    `# fail ${count("!")}`,
    `# skipped ${count("~")}`,
  ];
  return ["TAP version 13", ...lines, `1..${all.length}`, ...totals].join("\n");
}

/** What the shell emits for a run of such tests. */
export const runs = (tests) => exits(tests.includes("!") ? 1 : 0, { output: tap13(tests) });
