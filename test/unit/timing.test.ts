import { interval, map, NEVER, take } from "rxjs";
import { waitFor } from "../../src/api/tools/wait-for-tasks.js";
import { NEW_EXCHANGE } from "../../src/agent/exchange.js";
import { goalNotes, judgementOf } from "../../src/agent/goal.js";
import { silence } from "../../src/agent/outcome.js";
import { deadline } from "../../src/task/run/deadline.js";
import { awakeTicks, countdown } from "../../src/system/awake-time.js";
import { marbles } from "./marbles.js";

// In these diagrams a frame stands for a second. Counting begins at the first tick after its start.
const seconds = () => interval(1).pipe(map(() => 1000));
const VOID = { x: undefined };

describe("awakeTicks", () => {
  it("counts a sleep as two ticks", () =>
    marbles(({ expectObservable, scheduler }) => {
      const sleepy = Object.create(scheduler, {
        now: { value: () => scheduler.now() + (scheduler.now() > 250 ? 3600_000 : 0) },
      });
      sleepy.schedule = scheduler.schedule.bind(scheduler);
      expectObservable(awakeTicks(sleepy).pipe(take(3))).toBe("250ms a 249ms b 249ms (a|)", {
        a: 250,
        b: 500,
      });
    }));
});

describe("countdown", () => {
  it("starts again at every reset", () =>
    marbles(({ hot, expectObservable }) =>
      expectObservable(countdown({ limitMs: () => 3000, reset$: hot("--r--r") }, seconds())).toBe(
        "--------(x|)",
        VOID,
      ),
    ));

  it("stands still while it is not counting", () =>
    marbles(({ cold, expectObservable }) =>
      expectObservable(
        countdown({ limitMs: () => 3000, counting$: cold("y--n-----y", { y: true, n: false }) }, seconds()),
      ).toBe("-----------(x|)", VOID),
    ));
});

describe("silence", () => {
  const exchanges = {
    w: NEW_EXCHANGE,
    q: { ...NEW_EXCHANGE, requests: { r1: {} } },
    b: { ...NEW_EXCHANGE, busy: false, background: ["server"] },
    d: { ...NEW_EXCHANGE, busy: false },
  };
  const meanings = { S: "stalled", B: "background", L: "lingering" };
  const shows = (exchange, output, expected) => () =>
    marbles(({ cold, hot, expectObservable }) =>
      expectObservable(
        silence(
          cold(exchange, exchanges),
          hot(output),
          { stalled: () => 3000, background: () => 6000 },
          seconds(),
        ),
      ).toBe(expected, meanings),
    );

  it("is a stall while the CLI is at work", shows("w", "--o--o", "--------S"));
  it("is nothing while a request waits", shows("w-q---------w", "", "----------------S"));
  it("has its own silenceLimits for a background command", shows("w-b", "-----o", "-----------B"));
  it("is lingering after the result, whatever else the CLI writes", shows("w-d", "---ooooo", "--------L"));
  it("is no lingering once another turn begins", shows("w-d--w", "", "---------S"));
});

describe("deadline", () => {
  const states = { w: { requests: [] }, q: { requests: [{}] } };
  const shows = (state, options, workedMs, expected) => () =>
    marbles(({ cold, expectObservable }) =>
      expectObservable(
        deadline(cold(state, states), { spec: { options }, workedMs }, seconds()).pipe(
          map(({ error }) => error.code),
        ),
      ).toBe(expected, { t: "timeout" }),
    );

  it("never comes without timeout_seconds", shows("w", {}, 0, "|"));
  it(
    "leaves out the time spent waiting for an answer",
    shows("w--q-----w", { timeout_seconds: 3 }, 0, "-----------(t|)"),
  );
  it("allows only what earlier slots have left", shows("w", { timeout_seconds: 5 }, 3000, "---(t|)"));
});

describe("waitFor", () => {
  const ROWS = {
    r: { status: "running" },
    e: { status: "failed", endedAt: 1 },
    b: { status: "blocked" },
    n: { status: "needs_input" },
    s: { status: "stopped" },
  };
  const shows = (until, history, expected) => () =>
    marbles(({ hot, expectObservable, scheduler }) => {
      const rows = () =>
        [...history[Math.min(scheduler.frame, history.length - 1)]].map((letter) => ROWS[letter]);
      const change$ =
        history.length > 1 ? hot(`-${"c".repeat(history.length - 1)}`, { c: { kind: "status" } }) : NEVER;
      expectObservable(waitFor(change$, { rows, until, timeoutMs: 5 })).toBe(expected, { d: false, t: true });
    });

  it("waits for all, of which a blocked one counts", shows("all", ["rr", "er", "eb"], "--(d|)"));
  it("waits for any", shows("any", ["rr", "er", "ee"], "-(d|)"));
  it("does not take a blocked one for any while another runs", shows("any", ["br", "br", "be"], "--(d|)"));
  it("does not wait for any when all are blocked", shows("any", ["bb"], "(d|)"));
  it("returns early when one needs input", shows("all", ["rr", "rn"], "-(d|)"));
  it("waits for a stopped task's processes to be gone, or times out", shows("all", ["s"], "-----(t|)"));
});

describe("a goal's verdict", () => {
  const note = (fields) =>
    Buffer.from(`${JSON.stringify({ attachment: { type: "goal_status", ...fields } })}\n`);
  const lines = {
    s: note({ met: false, sentinel: true }),
    n: note({ met: false }),
    m: note({ met: true }),
    u: note({ met: true, unfinished: true }),
    f: note({ met: false, failed: true }),
    q: Buffer.from(`${JSON.stringify({ message: { type: "goal_status", met: true } })}\n`),
  };
  const shows =
    (transcript, verdict, before = 0, abandoned = false) =>
    () =>
      marbles(({ cold, expectObservable }) =>
        expectObservable(
          goalNotes(cold(`${transcript}|`, lines)).pipe(
            map((notes) => judgementOf(notes, before, abandoned).verdict),
          ),
        ).toBe(`${"-".repeat(transcript.length)}(v|)`, { v: verdict }),
      );

  it("is met by the last note", shows("snm", "met"));
  it("is not met when its own clause ended it", shows("snu", "not_met"));
  it("is impossible when the evaluator says so", shows("sf", "impossible"));
  it("is not met when it was never judged, whatever a message quotes", shows("sq", "not_met"));
  it("is not an earlier process's", shows("sm", "not_met", 2));
  it("is unknown when the transcript has no notes", shows("q", "unknown"));
  it("is not met when the stream showed the CLI giving up", shows("q", "not_met", 0, true));
});
