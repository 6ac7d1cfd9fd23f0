import { expect } from "chai";
import { asyncScheduler, concat, concatMap, defer, NEVER, timer } from "rxjs";
import { Scheduler } from "../../src/task/scheduler.js";
import { waitingOut } from "../../src/task/events.js";
import { dayOf } from "../../src/task/spend.js";
import { statusOf } from "../../src/task/state.js";
import { ended, fakeSettings, fakeStore, STOP } from "./fake-store.js";
import { marbles } from "./marbles.js";

// The clock starts ten seconds before a local midnight. All other times here count from then.
const START = new Date(2030, 0, 15, 23, 59, 50).getTime();
const END_MS = 60_000;

const then = (ms, ...events) => timer(ms).pipe(concatMap(() => events));
const works = (ms) => then(ms, ended());

/** Plays a virtual minute. `starts` notes "id@time" for each slot given, and `plans` the time of each plan. */
function play(values, script, { open = true } = {}) {
  const [store, settings, work] = [fakeStore(), fakeSettings(values), new Map()];
  const [starts, plans, envs] = [[], [], {}];
  const now = () => asyncScheduler.now() - START;
  const scheduler = new Scheduler({
    store,
    // Every plan reads the settings once.
    settings: { ...settings, strict: () => (plans.push(now()), settings.strict()) },
    accountOf: ({ ACCOUNT }) => ACCOUNT,
    run: ({ id, state }, env) =>
      defer(() => {
        if (state.ending) return [ended(state.ending.status)];
        starts.push(`${id}@${now()}`);
        envs[id] = env;
        return concat([{ type: "started" }], work.get(id).shift());
      }),
  });
  /** `slots` is what the task does with each slot that it gets. */
  const add = (id, slots = [NEVER], spec = {}) => (work.set(id, slots), store.add(id, spec));
  const dispatch = (id, slots, { account = "own", ...spec } = {}) =>
    scheduler.enter([add(id, slots, spec)], { ACCOUNT: account });
  const at = (ms, action) => timer(ms).subscribe(action);

  marbles(({ scheduler: clock }) => {
    clock.frame = START;
    const subscription = scheduler.start();
    if (open) scheduler.open();
    script({ store, settings, scheduler, add, dispatch, at });
    at(END_MS, () => subscription.unsubscribe());
  });
  return { store, scheduler, starts, plans, envs };
}

describe("the scheduler", () => {
  it("starts the next task the moment a slot frees", () => {
    const { starts, scheduler } = play({ max_concurrent: 2 }, ({ dispatch }) => {
      dispatch("a", [works(730)]);
      dispatch("b", [works(110)]);
      dispatch("c", [works(5000)]);
      dispatch("d", [works(1)]);
    });
    expect(starts).to.eql(["a@0", "b@0", "c@110", "d@730"]);
    expect(scheduler).to.include({ active: 0, hasWork: false });
  });

  it("remembers from plan to plan whose turn it is", () => {
    const { starts } = play({ max_concurrent: 1 }, ({ dispatch }) => {
      for (const id of ["a1", "a2", "b1", "b2"]) dispatch(id, [works(10)], { project: id[0] });
    });
    expect(starts).to.eql(["a1@0", "b1@10", "a2@20", "b2@30"]);
  });

  it("starts a task when the one that it comes after completes, and blocks one whose does not", () => {
    const { starts, store } = play({}, ({ dispatch }) => {
      dispatch("good", [works(70)]);
      dispatch("bad", [then(30, ended("failed"))]);
      dispatch("a", [NEVER], { options: { after: ["good"] } });
      dispatch("b", [NEVER], { options: { after: ["bad"] } });
    });
    expect(starts).to.eql(["good@0", "bad@0", "a@70"]);
    expect(statusOf(store.state("b"))).to.equal("blocked");
  });

  it("wakes when a usage limit resets, and lends the slot to another account meanwhile", () => {
    const resumeAt = START + 30_000;
    const hitsLimit = () =>
      then(10, { type: "limited", resumeAt }, { type: "waiting", ...waitingOut({ resumeAt }) });
    const { starts, plans } = play({ max_concurrent: 1 }, ({ dispatch }) => {
      dispatch("a", [hitsLimit(), works(10)]);
      dispatch("b", [works(10)]);
      dispatch("c", [works(10)], { account: "other" });
    });
    expect(starts).to.eql(["a@0", "c@10", "a@30000", "b@30010"]);
    expect(plans.filter((at) => (at > 20 && at < 30_000) || at > 30_020)).to.eql([]);
  });

  it("wakes at midnight when the day's budget was spent", () => {
    const { starts } = play({ daily_budget_usd: 1 }, ({ store, dispatch }) => {
      store.rows.spend[dayOf(START)] = 1;
      dispatch("a");
    });
    expect(starts).to.eql(["a@10000"]);
  });

  it("starts tasks the moment the settings allow more", () => {
    const { starts } = play({ max_concurrent: 1 }, ({ settings, dispatch, at }) => {
      for (const id of "abc") dispatch(id);
      at(1234, () => settings.set({ max_concurrent: 2 }));
    });
    expect(starts).to.eql(["a@0", "b@1234"]);
  });

  it("holds tasks while the settings have a fault, until it is mended", () => {
    const { starts, store } = play({}, ({ settings, dispatch, at }) => {
      settings.set(new Error("a comma is missing"));
      dispatch("a");
      at(1234, () => settings.set({}));
    });
    expect(starts).to.eql(["a@1234"]);
    expect(store.events("a")[0].activity).to.include("a comma is missing");
  });

  it("plans once for 900 waiting tasks, and not again while no status changes", () => {
    const { plans, store } = play({}, ({ store, dispatch, at }) => {
      dispatch("first");
      at(100, () => {
        for (let n = 0; n < 900; n++) dispatch(`t${n}`, [NEVER], { options: { after: ["first"] } });
      });
      at(5000, () => store.emit("first", { type: "session", id: "s1" }));
    });
    expect(plans.filter((at) => at > 0)).to.eql([100]);
    expect(store.state("t899").waiting.activity).to.include("first");
  });

  it("tells a task why it waits only when the reason changes", () => {
    const { store } = play({ max_concurrent: 1 }, ({ dispatch }) => {
      for (const id of "abcd") dispatch(id, [works(10)]);
    });
    expect(store.events("d").map(({ type }) => type)).to.eql(["waiting", "started", "ended"]);
  });

  it("ends a stopped task at once, though no slot is free", () => {
    const { starts, store } = play({ max_concurrent: 1 }, ({ store, dispatch, at }) => {
      dispatch("a");
      dispatch("b");
      at(10, () => store.emit("b", STOP));
    });
    expect(starts).to.eql(["a@0"]);
    expect(store.events("b").at(-1)).to.include(ended("stopped"));
  });

  it("gives no slot before it is opened, or after it is closed", () => {
    const script = ({ scheduler, dispatch, at }) => {
      dispatch("a", [works(100)]);
      dispatch("b");
      at(20, () => scheduler.open());
      at(50, () => scheduler.close());
    };
    expect(play({ max_concurrent: 1 }, script, { open: false }).starts).to.eql(["a@20"]);
  });

  it("starts a task when the person leaves its conversation", () => {
    const { starts } = play({}, ({ scheduler, dispatch, at }) => {
      at(321, scheduler.attach("a"));
      dispatch("a");
    });
    expect(starts).to.eql(["a@321"]);
  });

  it("runs a recovered task once a client of its project connects, in that client's environment", () => {
    const env = { ACCOUNT: "late" };
    const { starts, envs, scheduler } = play({}, ({ scheduler, add, at }) => {
      add("a", [works(10)], { project: "A" });
      add("b", [works(10)], { project: "B" });
      at(321, () => scheduler.enter(scheduler.orphansOf("A"), env));
    });
    expect(starts).to.eql(["a@321"]);
    expect(envs.a).to.equal(env);
    expect(scheduler.hasWork, "a task that no client can run is no work").to.equal(false);
  });
});
