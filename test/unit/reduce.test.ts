import { expect } from "chai";
import fc from "fast-check";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { map, tap } from "rxjs";
import { Journal } from "../../src/store/journal.js";
import { LiveTask, REPLAY_LINES } from "../../src/task/live-task.js";
import { initialState, reduce } from "../../src/task/reduce.js";
import { elapsedMs, statusOf } from "../../src/task/state.js";
import { marbles, SEEDED } from "./marbles.js";

const SPEC = { id: "t0000000", seq: 1, conversation: "t0000000", options: {} };
const fold = (events) => events.reduce(reduce, initialState(SPEC, 0));
const plain = (value) => JSON.parse(JSON.stringify(value));

const id = fc.constantFrom("a", "b");
const ending = fc.constantFrom("completed", "failed", "stopped", "interrupted");
const of = (type, fields = {}) => fc.record({ type: fc.constant(type), ...fields });
const event = fc.oneof(
  { weight: 3, arbitrary: of("log", { text: fc.string({ unit: "binary" }) }) },
  of("started"),
  of("waiting", { status: fc.constantFrom("queued", "blocked"), activity: fc.string() }),
  of("turn", {
    turn: fc.record({
      turns: fc.nat(5),
      durationMs: fc.nat(1000),
      denials: fc.constant([]),
      costUsd: fc.option(
        fc.nat(999).map((n) => n / 1000),
        { nil: undefined },
      ),
    }),
  }),
  of("requested", { request: fc.record({ id }) }),
  of("answered", { id }),
  of("steered", { message: fc.record({ id, text: fc.string() }) }),
  of("delivered", { ids: fc.array(id) }),
  of("ending", { status: ending }),
  of("ended", { status: ending }),
  of("reported"),
);
const history = fc
  .array(fc.tuple(event, fc.integer({ min: -50, max: 500 })), { maxLength: 40, size: "max" })
  .map((pairs) => {
    let [at, n] = [0, 0];
    return pairs.map(([{ type, ...fields }, gap]) => ({
      type,
      ...(type === "log" && { n: ++n }),
      ...fields,
      at: (at += gap),
    }));
  });
const beforeTheEnd = (events) =>
  events.slice(0, [...events.map(({ type }) => type), "ended"].indexOf("ended"));
const holds = (predicate) => () => fc.assert(fc.property(history, predicate), { ...SEEDED, numRuns: 500 });

describe("the reducer, over any history", () => {
  it(
    "changes nothing after the end but whether it was reported",
    holds((events) => {
      const ended = fold([{ type: "ended", status: "failed", at: 1 }]);
      expect({ ...events.reduce(reduce, ended), reported: false }).to.eql(ended);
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
      const costs = beforeTheEnd(events).flatMap(({ turn }) => turn?.costUsd ?? []);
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

  it("gets the same state from the journal, cut at any byte, as from the events that are whole", () => {
    const home = mkdtempSync(join(tmpdir(), "journal-"));
    const [journal, file] = [new Journal(home), join(home, "tasks", `${SPEC.id}.ndjson`)];
    const check = (events, cut) => {
      journal.remove(SPEC.id);
      journal.create([{ type: "created", at: 0, spec: SPEC, prompt: "" }]);
      const header = readFileSync(file).length;
      const writer = journal.writer(SPEC.id);
      events.forEach((stamped) => writer.write(stamped));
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

describe("a live task", () => {
  const feed = (task) => tap((event) => task.push(task.stamp(event)));

  it("replays its log to a late subscriber, and completes at its end", () =>
    marbles(({ hot, expectObservable }) => {
      const task = new LiveTask(initialState(SPEC, 0), () => {});
      const log = (text) => ({ type: "log", text });
      hot("ab------c-e", { a: log("a"), b: log("b"), c: log("c"), e: { type: "ended", status: "completed" } })
        .pipe(feed(task))
        .subscribe();
      expectObservable(task.log$.pipe(map(({ text }) => text)), "---^").toBe("---(ab)-c-|");
    }));

  it("signals a halt once, also to a late subscriber", () =>
    marbles(({ hot, expectObservable }) => {
      const task = new LiveTask(initialState(SPEC, 0), () => {});
      hot("--s-s", { s: { type: "ending", status: "stopped" } })
        .pipe(feed(task))
        .subscribe();
      expectObservable(task.halt$).toBe("--(x|)", { x: undefined });
      expectObservable(task.halt$, "------^").toBe("------(x|)", { x: undefined });
    }));

  it("keeps only the last lines", () => {
    const task = new LiveTask(initialState(SPEC, 0), () => {});
    for (let n = 0; n < 1000; n++) task.push(task.stamp({ type: "log", text: "x" }));
    expect(task.recentLog().map(({ n }) => n)).to.eql(
      Array.from({ length: REPLAY_LINES }, (_, index) => 1001 - REPLAY_LINES + index),
    );
  });

  it("shows every subscriber the same order when one of them emits", () => {
    const task = new LiveTask(initialState(SPEC, 0), () => {});
    const seen = [];
    task.event$.subscribe(({ type }) => type === "started" && task.push(task.stamp({ type: "exited" })));
    task.event$.subscribe(({ type }) => seen.push(type));
    task.push(task.stamp({ type: "started" }));
    expect(seen).to.eql(["started", "exited"]);
  });
});
