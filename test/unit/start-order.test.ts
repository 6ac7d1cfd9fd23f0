import { expect } from "chai";
import { startOrder } from "../../src/task/start-order.js";
import { settingsSchema } from "../../src/task/settings.js";
import { dayOf } from "../../src/task/spend.js";
import { ended, fakeStore, following, STOP } from "./fake-store.js";

const NOW = new Date(2030, 0, 15, 12).getTime();
const RUNNING = { past: [{ type: "started" }], run: { hasSlot: true } };
const after = (...ids) => ({ options: { after: ids } });
const over = (status) => ({ past: [ended(status)] });
const limited = (resumeAt) => ({ past: [{ type: "started" }, { type: "limited", resumeAt }] });

/** `tasks` gives, by id and oldest first, each task's past events, its fields as a candidate, and its spec. */
function planOf(tasks, { settings = {}, served = [], spent = 0, now = NOW } = {}) {
  const store = fakeStore();
  store.rows.spend[dayOf(NOW)] = spent;
  const live = Object.entries(tasks)
    .map(([id, { past, run, account = "own", isAttached = false, ...spec }]) => ({
      state: store.add(id, spec, past).state,
      run,
      account: account ?? undefined,
      isAttached,
    }))
    .filter(({ state }) => state.endedAt === undefined);
  const valid = settings instanceof Error ? settings : settingsSchema.parse(settings);
  return startOrder({ live, rows: store.rows, served }, valid, now);
}

const slots = (max_concurrent, served = []) => ({ settings: { max_concurrent }, served });

function expectWait({ start, waiting }, id, activity, status = "queued") {
  expect(start).not.to.include(id);
  expect(waiting.get(id).status).to.equal(status);
  expect(waiting.get(id).activity).to.match(activity);
}

describe("the order in which tasks start", () => {
  describe("for slots", () => {
    it("gives the free ones to the oldest tasks, and queues the rest", () => {
      const next = planOf({ a: RUNNING, b: {}, c: {}, d: {} }, slots(3));
      expect(next.start).to.eql(["b", "c"]);
      expect([...next.waiting.keys()]).to.eql(["d"]);
      expectWait(next, "d", /max_concurrent/);
    });

    it("starts nothing while more run than a lowered limit allows", () =>
      expect(planOf({ a: RUNNING, b: RUNNING, c: {} }, slots(1)).start).to.eql([]));

    it("spends none on a task that is only being ended", () => {
      const next = planOf(
        { a: { past: [STOP], run: { hasSlot: false } }, b: { past: [STOP] }, c: {} },
        slots(1),
      );
      expect(next.start).to.eql(["c"]);
      expect(next.waiting.size).to.equal(0);
    });

    it("counts a stopped task's slot until its processes are gone", () =>
      expect(planOf({ a: { ...RUNNING, past: [STOP] }, b: {} }, slots(1)).start).to.eql([]));
  });

  describe("between projects", () => {
    const [A, B, C] = [{ project: "A" }, { project: "B" }, { project: "C" }];

    it("takes turns, though one project asked first for all slots", () =>
      expect(planOf({ a1: A, a2: A, a3: A, b1: B, b2: B, c1: C }, slots(5)).start).to.eql([
        "a1",
        "b1",
        "c1",
        "a2",
        "b2",
      ]));

    it("serves the one that was served longest ago, and moves it to the back", () =>
      expect(planOf({ a: A, b: B }, slots(1, ["B", "A"]))).to.deep.include({
        start: ["b"],
        served: ["A", "B"],
      }));

    it("serves a newcomer first", () =>
      expect(planOf({ a: A, b: B, c: C }, slots(1, ["A", "B"])).start).to.eql(["c"]));
  });

  describe("for a task with `after`", () => {
    it("waits for all that it names, and holds no slot meanwhile", () => {
      const next = planOf({ one: over("completed"), two: RUNNING, c: after("one", "two"), d: {} }, slots(2));
      expectWait(next, "c", /^(?!.*one).*two/);
      expect(next.start).to.eql(["d"]);
    });

    it("starts it once they have completed", () =>
      expect(planOf({ a: over("completed"), b: over("completed"), c: after("a", "b") }).start).to.eql(["c"]));

    for (const status of ["failed", "stopped", "interrupted"])
      it(`blocks it behind one that ended as ${status}`, () =>
        expectWait(planOf({ a: over(status), b: after("a") }), "b", RegExp(status), "blocked"));

    it("blocks it behind one that was removed", () =>
      expectWait(planOf({ b: after("gone") }), "b", /gone.*removed/, "blocked"));

    it("queues it again while a follow-up repairs the failure, and starts it when that completes", () => {
      const repair = (state) =>
        planOf({ one: over("failed"), b: after("one"), fix: { ...following("one"), ...state } });
      expectWait(repair(RUNNING), "b", /one/);
      expect(repair(over("completed")).start).to.eql(["b"]);
    });

    it("does not look at them again once it has begun", () =>
      expect(planOf({ b: { ...after("gone"), ...limited(NOW - 1) } }).start).to.eql(["b"]));
  });

  describe("under a usage limit", () => {
    it("holds that account's tasks until the reset, and no other's", () => {
      const next = planOf({ a: limited(NOW + 1000), b: {}, c: { account: "other" } });
      expect(next).to.deep.include({ start: ["c"], validUntil: NOW + 1000 });
      expectWait(next, "b", /usage limit/);
      expect(next.waiting.get("b").resumeAt).to.equal(NOW + 1000);
    });

    it("goes by each account's latest reset, and is valid until the first reset", () => {
      const { waiting, validUntil } = planOf({
        a: limited(NOW + 5000),
        b: limited(NOW + 1000),
        c: { ...limited(NOW + 3000), account: "other" },
      });
      expect([...waiting.values()].map(({ resumeAt }) => resumeAt - NOW)).to.eql([5000, 5000, 3000]);
      expect(validUntil).to.equal(NOW + 1000);
    });

    it("starts them at the moment of the reset", () =>
      expect(planOf({ a: limited(NOW), b: {} })).to.deep.include({
        start: ["a", "b"],
        validUntil: Infinity,
      }));
  });

  describe("under a daily budget", () => {
    const settings = { daily_budget_usd: 2 };

    it("starts tasks while some is left", () =>
      expect(planOf({ a: {} }, { settings, spent: 1.99 }).start).to.eql(["a"]));

    it("starts none once it is spent", () =>
      expectWait(planOf({ a: {} }, { settings, spent: 2 }), "a", /daily_budget_usd/));

    it("starts none under a budget of zero", () =>
      expectWait(planOf({ a: {} }, { settings: { daily_budget_usd: 0 } }), "a", /daily_budget_usd/));

    it("does not count yesterday's spending", () =>
      expect(planOf({ a: {} }, { settings, spent: 2, now: NOW + 24 * 3600_000 }).start).to.eql(["a"]));
  });

  describe("for landings", () => {
    const landing = (tasks = [], fields = {}) => ({ kind: "landing", landing: { tasks }, ...fields });
    const blocked = (id) => ({ ...after(id), past: [{ type: "waiting", status: "blocked", activity: "" }] });

    it("starts one only when none of its tasks can go on", () => {
      const next = planOf({ a: RUNNING, b: over("failed"), l: landing(["a", "b"]) });
      expect(next.land).to.eql([]);
      expectWait(next, "l", /waiting for a$/);
      expect(planOf({ a: over("failed"), b: blocked("a"), l: landing(["a", "b"]) }).land).to.eql(["l"]);
    });

    it("waits for a follow-up, and for a blocked task whose way it has cleared", () => {
      const next = (again) =>
        planOf({
          a: over("failed"),
          b: blocked("a"),
          l: landing(["a", "b"]),
          a2: { ...following("a"), ...again },
        });
      expectWait(next(RUNNING), "l", /a2/);
      expectWait(next(over("completed")), "l", /waiting for b$/);
    });

    it("needs no slot, no budget and no usage, and takes no slot", () => {
      const settings = { max_concurrent: 1, daily_budget_usd: 1 };
      const tasks = { a: RUNNING, b: limited(NOW + 1000), l: landing() };
      expect(planOf(tasks, { settings, spent: 2 })).to.deep.include({ land: ["l"], start: [] });
      expect(planOf({ l: landing(), a: {} }, slots(1))).to.deep.include({ land: ["l"], start: ["a"] });
    });

    it("runs one at a time in each project", () => {
      const rest = { second: landing(), other: landing([], { project: "B" }) };
      expect(planOf({ first: landing(), ...rest }).land).to.eql(["first", "other"]);
      const next = planOf({ first: landing([], { ...RUNNING, run: { hasSlot: false } }), ...rest });
      expect(next.land).to.eql(["other"]);
      expectWait(next, "second", /the landing first/);
    });

    it("starts none while the settings have a fault", () =>
      expect(planOf({ l: landing() }, { settings: new Error("a comma is missing") }).land).to.eql([]));
  });

  it("starts nothing while the settings have a fault, and names it unless a task has its own obstacle", () => {
    const next = planOf({ a: {}, b: after("gone") }, { settings: new Error("a comma is missing") });
    expectWait(next, "a", /a comma is missing/);
    expectWait(next, "b", /gone/, "blocked");
  });

  it("keeps a task off a conversation that a person has attached to", () =>
    expectWait(planOf({ a: { isAttached: true } }), "a", /attached/));

  it("holds a recovered task until a client connects, and keeps its time to resume", () => {
    const past = [{ type: "waiting", status: "queued", activity: "", resumeAt: NOW + 1000 }];
    const next = planOf({ a: { account: null, past } });
    expectWait(next, "a", /resume/);
    expect(next.waiting.get("a").resumeAt).to.equal(NOW + 1000);
  });

  it("runs a conversation's tasks one at a time, in order", () => {
    const next = (first) => planOf({ first, second: following("first"), third: following("first") });
    expect(next(RUNNING).start).to.eql([]);
    expectWait(next(RUNNING), "second", /first/);
    expect(next(over("failed")).start).to.eql(["second"]);
    expectWait(next(over("failed")), "third", /second/);
  });
});
