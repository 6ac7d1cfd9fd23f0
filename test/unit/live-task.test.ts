import { expect } from "chai";
import { map, tap } from "rxjs";
import { LiveTask, REPLAY_LINES } from "../../src/task/live-task.js";
import { initialState } from "../../src/task/reduce.js";
import { specOf } from "./fake-store.js";
import { marbles } from "./marbles.js";

const SPEC = specOf("task");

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

  /** A task, and the log lines that reach each of its outputs. */
  function watched() {
    const seen = { journal: [], event$: [], log$: [] };
    const task = new LiveTask(initialState(SPEC, 0), ({ n, text }) => seen.journal.push({ n, text }));
    const say = (text) => task.push(task.stamp({ type: "log", text }));
    task.event$.subscribe(({ text }) => text === "ask" && say("reply"));
    task.event$.subscribe(({ n, text }) => seen.event$.push({ n, text }));
    task.log$.subscribe((line) => seen.log$.push(line));
    return { task, say, seen };
  }

  it("gives the journal, the state and the log buffer each event in one order, though a subscriber emits", () => {
    const { task, say, seen } = watched();
    const states = [];
    task.state$.subscribe(({ logCount, lastLog }) => states.push({ n: logCount, text: lastLog }));
    ["one", "ask", "last"].forEach(say);
    const lines = ["one", "ask", "reply", "last"].map((text, index) => ({ n: index + 1, text }));
    expect(seen).to.eql({ journal: lines, event$: lines, log$: lines });
    expect(states.slice(1)).to.eql(lines);
    expect(task.recentLog()).to.eql(lines);
  });

  it("has journaled and folded an event before a subscriber hears of it", () => {
    const { task, say, seen } = watched();
    const heard = [];
    task.log$.subscribe(() => heard.push([seen.journal.length, task.state.lastLog]));
    say("one");
    expect(heard).to.eql([[1, "one"]]);
  });

  it("gives as new lines only those after the moment of asking, and misses none before the subscription", () => {
    const { task, say } = watched();
    say("old");
    const lines$ = task.newLines$;
    say("between");
    const seen = [];
    lines$.subscribe({ next: ({ text }) => seen.push(text), complete: () => seen.push("complete") });
    say("new");
    task.push(task.stamp({ type: "ended", status: "completed" }));
    expect(seen).to.eql(["between", "new", "complete"]);
  });

  it("numbers on from the log that it was recovered with", () => {
    const earlier = { n: 7, text: "earlier" };
    const task = new LiveTask({ ...initialState(SPEC, 0), logCount: 7 }, () => {}, [earlier]);
    task.push(task.stamp({ type: "log", text: "later" }));
    expect(task.recentLog()).to.eql([earlier, { n: 8, text: "later" }]);
  });
});
