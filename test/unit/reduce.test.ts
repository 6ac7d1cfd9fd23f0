import { expect } from "chai";
import fc from "fast-check";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import ts from "typescript";
import { Journal } from "../../src/task/store/journal.js";
import { initialState, reduce } from "../../src/task/reduce.js";
import { activityOf, elapsedMs, statusOf } from "../../src/task/state.js";
import { SEEDED } from "./marbles.js";

const SPEC = { id: "t0000000", seq: 1, conversation: "t0000000", options: {} };
const fold = (events) => events.reduce(reduce, initialState(SPEC, 0));
const plain = (value) => JSON.parse(JSON.stringify(value));

const id = fc.constantFrom("a", "b");
const ids = fc.array(id, { maxLength: 2 });
const text = fc.string({ unit: "binary" });
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined });
const status = fc.constantFrom("completed", "failed", "stopped", "interrupted");
const error = maybe(fc.record({ code: fc.constantFrom("crashed", "timeout"), cause: text }));
const files = fc.dictionary(id, fc.option(id));

const FIELDS = {
  created: { spec: fc.constant({ ...SPEC, id: "other" }), prompt: text },
  waiting: { status: fc.constantFrom("queued", "blocked"), activity: text, resumeAt: maybe(fc.nat()) },
  started: {},
  lowered: { permission: fc.constantFrom("read_only", "ask") },
  worktree: { worktree: fc.record({ path: id, steps: fc.array(fc.record({ id }), { maxLength: 2 }) }) },
  baseline: { baseline: fc.record({ root: id }) },
  guarded: { files },
  violated: { files },
  spawned: { role: fc.constantFrom("agent", "command"), pid: fc.nat() },
  exited: { isUnpriced: maybe(fc.constant(true)) },
  spent: { costUsd: fc.nat(999).map((n) => n / 1000) },
  billed: { billing: fc.constant("overage") },
  allowance: { allowance: fc.array(fc.record({ limit: id, left_percent: fc.nat(100) }), { maxLength: 2 }) },
  sandboxed: {},
  denied: { denial: fc.record({ tool: id, input: id, fix: text }) },
  session: { id, billing: maybe(fc.constantFrom("api_key", "subscription")) },
  log: { text },
  text: { text },
  warning: { fact: fc.record({ code: text, cause: text }) },
  touched: { path: id },
  turn: {
    turn: fc.record({
      text: maybe(text),
      turns: fc.nat(5),
      durationMs: fc.nat(1000),
      denials: fc.array(fc.record({ tool: id, input: text }), { maxLength: 2 }),
      costUsd: maybe(fc.nat(999).map((n) => n / 1000)),
    }),
  },
  background: { commands: ids },
  requested: { request: fc.record({ id, type: fc.constant("permission"), tool: id }) },
  answered: { id, decision: fc.record({ allow: fc.boolean() }) },
  withdrawn: { id },
  steered: { message: fc.record({ id, text }) },
  delivered: { ids },
  listening: { open: fc.boolean() },
  judged: { judgement: fc.record({ verdict: fc.constantFrom("met", "not_met", "impossible", "unknown") }) },
  verified: { verification: fc.record({ passed: fc.boolean(), attempts: fc.nat(3), output: text }) },
  limited: { resumeAt: fc.nat() },
  ending: { status, error },
  changed: { files: ids },
  ended: { status, error },
  reported: {},
  dismissed: {},
  undone: {},
  merged: { steps: ids, onto: maybe(fc.record({ branch: id, commit: id })) },
  landing: { pending: maybe(fc.record({ branch: id, commit: id, steps: ids })) },
  landed: { tasks: fc.array(fc.record({ task_id: id }), { maxLength: 2 }) },
  considered: { tasks: fc.constant(["t1"]) },
  held: {
    tasks: fc.array(fc.record({ task_id: id, code: fc.constant("conflict"), cause: text }), {
      maxLength: 2,
    }),
  },
  unmerged: { commit: id, steps: fc.array(fc.record({ id }), { maxLength: 2 }) },
  earlier: { text },
  finished: {},
  prechecked: { outcome: fc.record({ passed: fc.boolean() }) },
  stale: {},
};

/** The members of the `TaskEvent` union, as the compiler sees them. */
function declaredTypes() {
  const path = fileURLToPath(new URL("../../src/task/events.ts", import.meta.url));
  const program = ts.createProgram([path], { noLib: true, noResolve: true, types: [] });
  const checker = program.getTypeChecker();
  const alias = program.getSourceFile(path).statements.find(({ name }) => name?.text === "TaskEvent");
  return checker
    .getTypeAtLocation(alias)
    .types.map((member) => checker.getTypeOfSymbol(member.getProperty("type")).value);
}

const event = fc.oneof(
  ...Object.entries(FIELDS).map(([type, fields]) => fc.record({ type: fc.constant(type), ...fields })),
);
const history = fc
  .array(fc.tuple(event, fc.integer({ min: -50, max: 500 })), { maxLength: 60, size: "max" })
  .map((pairs) => {
    let [at, n] = [0, 0];
    return pairs.map(([{ type, ...fields }, gap]) => ({
      type,
      ...(type.startsWith("log") && { n: ++n }),
      ...fields,
      at: (at += gap),
    }));
  });
const beforeTheEnd = (events) =>
  events.slice(0, [...events.map(({ type }) => type), "ended"].indexOf("ended"));
const holds = (predicate) => () => fc.assert(fc.property(history, predicate), { ...SEEDED, numRuns: 500 });

const without = (state, keys) =>
  Object.fromEntries(Object.entries(state).filter(([key]) => !keys.includes(key)));
const END = { type: "ended", status: "failed", at: 1 };

describe("the reducer, over any history", function () {
  this.timeout(30_000);

  it("is tried with every type of event", () => {
    const tried = fc
      .sample(history, { ...SEEDED, numRuns: 500 })
      .flatMap((events) => beforeTheEnd(events).concat(events.slice(-1)));
    expect([...new Set(tried.map(({ type }) => type))]).to.have.members(declaredTypes());
  });

  it(
    "leaves the state that it is given as it was",
    holds((events) => {
      let state = initialState(SPEC, 0);
      for (const event of events) {
        const [given, before] = [state, JSON.stringify(state)];
        state = reduce(given, event);
        expect(JSON.stringify(given)).to.equal(before);
      }
    }),
  );

  it(
    "changes nothing after the end but the worktree, what was merged, and whether it is stale, reported, dismissed or undone",
    holds((events) => {
      const ended = fold([...beforeTheEnd(events), END]);
      const outliving = [
        "worktree",
        "mergedSteps",
        "merges",
        "landedOn",
        "reported",
        "isDismissed",
        "isUndone",
        "verification",
      ];
      const later = events.reduce(reduce, ended);
      expect(without(later, outliving)).to.eql(without(ended, outliving));
      const isStale = ended.verification && events.some(({ type }) => type === "stale");
      expect(later.verification).to.eql(
        isStale ? { ...ended.verification, stale: true } : ended.verification,
      );
    }),
  );

  it(
    "keeps the last worktree less every merged step, and a report, before the end and after it",
    holds((all) => {
      const events = all.filter(({ type }) => type !== "unmerged");
      const merged = events.flatMap(({ steps = [] }) => steps);
      const last = events.findLast(({ type }) => type === "worktree")?.worktree;
      const { worktree, mergedSteps, reported } = fold(events);
      expect(worktree).to.eql(
        last && { ...last, steps: last.steps.filter(({ id }) => !merged.includes(id)) },
      );
      expect(mergedSteps).to.eql(merged);
      expect(reported).to.equal(events.some(({ type }) => type === "reported"));
    }),
  );

  it(
    "has a step again, and not as merged, once its merge is undone",
    holds((events) => {
      const undo = { type: "unmerged", commit: "c", steps: [{ id: "a" }], at: 1 };
      const { worktree, mergedSteps } = fold([...events, undo]);
      expect(mergedSteps).not.to.include("a");
      if (worktree) expect(worktree.steps.filter(({ id }) => id === "a")).to.have.length(1);
    }),
  );

  it(
    "leaves no process, request or running clock at the end",
    holds((events) => {
      const state = fold([...events, END]);
      expect(state).to.deep.include({ child: undefined, requests: [], background: [], listening: false });
      expect(elapsedMs(state, 1e12)).to.equal(state.ranMs);
    }),
  );

  it(
    "keeps the first cause of an ending, and shows no success before the end",
    holds((all) => {
      const events = beforeTheEnd(all);
      expect(fold(events).ending?.status).to.equal(events.find(({ type }) => type === "ending")?.status);
      expect(statusOf(fold(events))).not.to.equal("completed");
    }),
  );

  it(
    "sums the costs that were reported, and has none otherwise",
    holds((events) => {
      const costs = beforeTheEnd(events).flatMap(({ turn, costUsd }) => turn?.costUsd ?? costUsd ?? []);
      expect(fold(events).costUsd).to.equal(
        costs.length > 0 ? costs.reduce((sum, cost) => sum + Math.round(cost * 1000), 0) / 1000 : undefined,
      );
    }),
  );

  it(
    "has no negative time, though the clock goes back",
    holds((events) => {
      const state = fold(events);
      expect(Math.min(elapsedMs(state, 0), state.workedMs)).to.be.at.least(0);
    }),
  );

  it("shows what prepared a task as its activity only until the CLI starts", () => {
    const events = [
      { type: "started" },
      { type: "log", text: "preparing its worktree" },
      { type: "spawned", role: "agent", pid: 1 },
      { type: "log", text: "Bash: ls" },
    ].map((event, at) => ({ ...event, at }));
    expect(events.map((_, at) => activityOf(fold(events.slice(0, at + 1))))).to.eql([
      "starting",
      "preparing its worktree",
      "waiting for the model",
      "Bash: ls",
    ]);
  });

  it("gets the same state from the journal, cut at any byte, as from the events that are whole", () => {
    const home = mkdtempSync(join(tmpdir(), "journal-"));
    const [journal, file] = [new Journal(home), join(home, "tasks", `${SPEC.id}.ndjson`)];
    const check = (events, cut) => {
      journal.remove(SPEC.id);
      journal.create([{ type: "created", at: 0, spec: SPEC, prompt: "" }]);
      const header = readFileSync(file).length;
      const writer = journal.writer(SPEC.id);
      // The writer keeps only the newest of the interim texts that come together, unless they are committed.
      for (const stamped of events)
        if (stamped.type === "text") writer.commit(stamped, [], false);
        else writer.write(stamped);
      writer.flush();
      const whole = readFileSync(file);
      const kept = whole.subarray(0, header + (cut % (whole.length - header + 1)));
      writeFileSync(file, kept);
      expect(plain(journal.read(SPEC.id).state)).to.eql(
        plain(fold(events.slice(0, kept.filter((byte) => byte === 10).length - 1))),
      );
    };
    try {
      fc.assert(fc.property(history, fc.nat(), check), SEEDED);
    } finally {
      rmSync(home, { recursive: true });
    }
  });
});
