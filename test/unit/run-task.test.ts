import { expect } from "chai";
import { concat, concatMap, filter, interval, map, Subject, throwError } from "rxjs";
import { withDeadline } from "../../src/task/run/deadline.js";
import { runAgent } from "../../src/task/run/run-agent.js";
import { untilAccepted } from "../../src/task/run/until-accepted.js";
import { fail } from "../../src/task/events.js";
import { statusOf } from "../../src/task/state.js";
import { answers, exits, fakeRun, fed, finish, runs } from "./fake-run.js";
import { ended, fakeStore, following, STOP, turn } from "./fake-store.js";
import { collected, marbles } from "./marbles.js";

const VERIFY = { verify: "npm test" };
const ran = (setup) => finish(fakeRun(setup));
const typesOf = ({ events }) => events.map(({ type }) => type).filter((type) => type !== "log");
const outcomeOf = ({ task: { state } }) => [statusOf(state), state.ending?.error?.code].join(" ").trim();
const count = ({ calls }, name) => calls.filter((call) => call === name).length;
const told = ({ invocations }, index) => invocations[index].parts.join("\n");
const failsWith = (code) => [{ type: "agent_end", failure: { code, cause: code } }];
const stoppedDuring = (reply) => (run) => (run.emit(STOP), reply);
const broken = (message) => () => throwError(() => new Error(message));

describe("a task's life", () => {
  it("prepares, works, verifies, settles and completes", async () => {
    const run = await ran({ options: VERIFY });
    expect(run.calls).to.eql([
      ...["prepare", "noteBaseline", "agent", "requireIntact"],
      ...["beforeCheck", "shell", "afterCheck", "linksBack", "settle"],
    ]);
    expect(typesOf(run)).to.eql(["started", "session", "turn", "finished", "verified", "changed", "ended"]);
    expect(outcomeOf(run)).to.equal("completed");
  });

  for (const [port, setup, code] of [
    ["preparing", { workspace: { prepare: broken("no") } }, "setup_failed"],
    ["the baseline", { workspace: { noteBaseline: broken("no") } }, "crashed"],
    ["the agent", { agent: [broken("no")] }, "crashed"],
    ["the shell", { options: VERIFY, shell: [broken("no")] }, "verify_failed"],
  ])
    it(`fails as ${code} on an error in ${port}, and still settles`, async () => {
      const run = await ran(setup);
      expect(outcomeOf(run)).to.equal(`failed ${code}`);
      expect(typesOf(run).slice(-2)).to.eql(["changed", "ended"]);
    });

  it("completes though its changes could not be recorded, and warns why", async () => {
    const run = await ran({ workspace: { settle: broken("git is gone") } });
    expect(outcomeOf(run)).to.equal("completed");
    expect(run.task.state.warnings[0].cause).to.include("git is gone");
  });

  it("checks nothing after the agent has failed", async () => {
    const run = await ran({ options: VERIFY, agent: [failsWith("max_turns")] });
    expect([outcomeOf(run), count(run, "shell")]).to.eql(["failed max_turns", 0]);
  });

  it("lowers its permission to a ceiling that has come down", async () => {
    const run = await ran({ settings: { max_permission: "ask" } });
    expect(typesOf(run).slice(0, 2)).to.eql(["started", "lowered"]);
    expect(run.task.state.permission).to.equal("ask");
  });

  it("runs nothing when its verify command is above the ceiling", async () => {
    const run = await ran({ options: VERIFY, settings: { max_permission: "ask" } });
    expect([outcomeOf(run), run.calls]).to.eql(["failed not_permitted", ["settle"]]);
  });

  for (const [verdict, outcome] of Object.entries({
    met: "completed",
    unknown: "failed goal_not_met",
    not_met: "failed goal_not_met",
    impossible: "failed goal_not_met",
  }))
    it(`ends as ${outcome} when its goal's verdict is ${verdict}`, async () => {
      const run = await ran({ spec: { goal: "green" }, agent: [answers({}, { judgement: { verdict } })] });
      expect([outcomeOf(run), run.task.state.judgement.verdict]).to.eql([outcome, verdict]);
    });
});

describe("a stop", () => {
  it("before the start skips every stage but settling", async () => {
    const run = await ran({ options: VERIFY, past: [STOP] });
    expect(run.calls).to.eql(["settle"]);
    expect(typesOf(run)).to.eql(["ending", "changed", "ended"]);
    expect(outcomeOf(run)).to.equal("stopped");
  });

  it("during the work skips the checks, but not settling", async () => {
    const run = await ran({ options: VERIFY, agent: [stoppedDuring([])] });
    expect(run.calls).to.eql(["prepare", "noteBaseline", "agent", "settle"]);
    expect(outcomeOf(run)).to.equal("stopped");
  });

  it("during verify gives neither a verdict nor a retry", async () => {
    const run = await ran({ options: VERIFY, shell: [stoppedDuring(exits(143))] });
    expect(typesOf(run)).not.to.include("verified");
    expect([outcomeOf(run), count(run, "agent")]).to.eql(["stopped", 1]);
  });
});

describe("a failed verify", () => {
  it("goes back to the same session with the command and its newest output, until it passes", async () => {
    const twice = (output) => [exits(1, { output }), exits(1, { output })];
    const shell = [...twice("two fail"), ...twice("one fails"), exits(0)];
    const run = await ran({ options: VERIFY, shell });
    expect(run.invocations.map(({ session }) => session?.id)).to.eql([undefined, "s1", "s1"]);
    expect(told(run, 1)).to.include("npm test").and.include("two fail");
    expect(told(run, 2)).to.include("one fails").and.not.include("two fail");
    expect(run.task.state.verification).to.include({ passed: true, attempts: 3 });
    expect([outcomeOf(run), count(run, "noteBaseline")]).to.eql(["completed", 1]);
  });

  for (const [verify_retries, tries] of [
    [undefined, 3],
    [0, 1],
    [5, 6],
  ])
    it(`fails the task after try ${tries} when verify_retries is ${verify_retries ?? "not set"}`, async () => {
      const run = await ran({ options: { ...VERIFY, verify_retries }, shell: [exits(1)] });
      expect([outcomeOf(run), count(run, "agent")]).to.eql(["failed verify_failed", tries]);
      expect(run.task.state.verification).to.include({ passed: false, attempts: tries, exit_code: 1 });
    });

  it("costs no retry if it passes when it is run again", async () => {
    const run = await ran({ options: VERIFY, shell: [runs("a !b"), runs("a b")] });
    expect([outcomeOf(run), count(run, "agent")]).to.eql(["completed", 1]);
    expect(run.task.state.verification).to.deep.include({ flaky: true, flaky_tests: ["b"], attempts: 1 });
  });

  it("is retried only while some of the budget is left", async () => {
    const options = { ...VERIFY, verify_retries: 9, max_budget_usd: 0.2 };
    const run = await ran({ options, agent: [answers({ costUsd: 0.1 })], shell: [exits(1)] });
    expect([outcomeOf(run), count(run, "agent")]).to.eql(["failed verify_failed", 2]);
  });

  it("is not retried when the command could not be run", async () => {
    const run = await ran({ options: VERIFY, shell: [exits(127, { unusable: "not_found" })] });
    expect([outcomeOf(run), count(run, "agent")]).to.eql(["failed verify_failed", 1]);
  });

  it("is retried with a goal that was already met, to judge it again", async () => {
    const agent = [answers({}, { judgement: { verdict: "met" } }), answers()];
    const run = await ran({
      options: VERIFY,
      spec: { goal: "green" },
      agent,
      shell: [exits(1), exits(1), exits(0)],
    });
    expect(run.invocations.map(({ goal }) => goal)).to.eql(["green", "green"]);
  });

  it("cannot come from a blank command", async () => {
    const run = await ran({ options: { verify: " " }, shell: [exits(1)] });
    expect([outcomeOf(run), count(run, "shell")]).to.eql(["completed", 0]);
  });
});

describe("the checks", () => {
  const PROTECT = { protect: ["test/**"] };
  const seeing = (...looks) => ({ fingerprint: async () => (looks.length > 1 ? looks.shift() : looks[0]) });
  const [WHOLE, DOCTORED] = [{ "test/a": "1" }, { "test/a": "2" }];

  it("pass protected files that are as they were", async () =>
    expect(outcomeOf(await ran({ options: PROTECT, workspace: seeing(WHOLE) }))).to.equal("completed"));

  for (const [what, files] of Object.entries({
    changed: DOCTORED,
    removed: {},
    added: { ...WHOLE, "test/b": "1" },
  }))
    it(`fail a task that ${what} a protected file`, async () => {
      const run = await ran({ options: PROTECT, workspace: seeing(WHOLE, files) });
      expect(outcomeOf(run)).to.equal("failed protected_path");
    });

  it("fail a protected file that put itself right while verify ran", async () => {
    let files = WHOLE;
    const run = await ran({
      options: { ...PROTECT, ...VERIFY },
      workspace: { fingerprint: async () => files },
      agent: [() => ((files = DOCTORED), answers())],
      shell: [() => ((files = WHOLE), exits(0))],
    });
    expect(outcomeOf(run)).to.equal("failed protected_path");
  });

  it("hold a follow-up to the protected files as they were before an earlier task changed them", async () => {
    const followUp = (...looks) => {
      const store = fakeStore();
      const past = [{ type: "guarded", files: WHOLE }, { type: "violated", files: WHOLE }, ended("failed")];
      store.add("first", { options: PROTECT }, past);
      return ran({ store, spec: following("first"), options: PROTECT, workspace: seeing(...looks) });
    };
    expect(outcomeOf(await followUp(DOCTORED))).to.equal("failed protected_path");
    expect(outcomeOf(await followUp(DOCTORED, WHOLE))).to.equal("completed");
  });

  it("warn when protect matches no file", async () =>
    expect(typesOf(await ran({ options: PROTECT }))).to.include("warning"));

  it("ask for the output that output_schema describes", async () => {
    const options = { output_schema: { type: "object" } };
    expect(outcomeOf(await ran({ options }))).to.equal("failed no_output");
    expect(outcomeOf(await ran({ options, agent: [answers({ structuredOutput: {} })] }))).to.equal(
      "completed",
    );
  });

  it("fail a task that left conflict markers, and clear the conflicts of one that left none", async () => {
    const past = [{ type: "worktree", worktree: { path: "/tree", prefix: "", steps: [], conflicts: ["a"] } }];
    const leaving = (left) => ran({ past, workspace: { unresolvedConflicts: async () => left } });
    expect(outcomeOf(await leaving(["a"]))).to.equal("failed verify_failed");
    const run = await leaving([]);
    expect([outcomeOf(run), run.task.state.worktree.conflicts]).to.eql(["completed", undefined]);
  });

  for (const verify_retries of [0, 2])
    it(`let a changed protected file win over a failed verify with ${verify_retries} retries left`, async () => {
      const options = { ...PROTECT, ...VERIFY, verify_retries };
      const run = await ran({ options, shell: [exits(1)], workspace: seeing(WHOLE, DOCTORED) });
      expect([outcomeOf(run), count(run, "agent")]).to.eql(["failed protected_path", 1]);
    });
});

describe("untilAccepted", () => {
  const rejectsOnce = (feedback) => {
    const rejections = [{ type: "rejection", feedback, failure: { code: "verify_failed" }, attempts: 1 }];
    return { after: () => rejections.splice(0) };
  };
  /** The feedback that each round of work got. */
  function rounds(checks) {
    const [run, seen] = [fakeRun(), []];
    collected(
      fed(
        run,
        untilAccepted(run, (_, feedback) => (seen.push(feedback), []), checks),
      ),
    );
    return seen;
  }

  it("sends back the first of two rejections", () =>
    expect(rounds([rejectsOnce("first"), rejectsOnce("second")])).to.eql([undefined, "first"]));

  it("does not retry when a later check fails", () =>
    expect(rounds([rejectsOnce("first"), { after: () => [fail("no_output", "")] }])).to.eql([undefined]));

  for (const [slower, baseline, before] of [
    ["the baseline", "-----|", "--|"],
    ["a check's first look", "--|", "-----|"],
  ])
    it(`boots the agent at once, but holds its prompt for ${slower}`, () =>
      marbles(({ cold, expectObservable }) => {
        const run = fakeRun({ workspace: { noteBaseline: () => cold(baseline) } });
        run.agent = ({ ready$ }) => concat([{ type: "spawned" }], ready$, cold("t|", { t: turn() }));
        const stage$ = untilAccepted(run, runAgent, [{ before: () => cold(before), after: () => [] }]);
        expectObservable(fed(run, stage$).pipe(map(({ type }) => type[0]))).toBe("s----t|");
      }));
});

describe("a deadline", () => {
  // A frame stands for a second. Each round of work takes four, and each verify one. The first verify fails.
  const shows = (timeout_seconds, expected) => () =>
    marbles(({ cold, expectObservable }) => {
      const taking = (frames, reply) => () => cold(`${"-".repeat(frames)}(x|)`).pipe(concatMap(() => reply));
      const run = fakeRun({
        options: { ...VERIFY, timeout_seconds },
        agent: [taking(4, answers())],
        tick$: interval(1).pipe(map(() => 1000)),
      });
      const verified = { type: "verified", verification: {} };
      const verdicts = [[verified, { type: "rejection", feedback: "", attempts: 1 }], [verified]];
      const check = { after: () => taking(1, verdicts.shift())() };
      const shown$ = fed(run, untilAccepted(run, runAgent, [check]).pipe(withDeadline(run))).pipe(
        map(({ type, error }) => error?.code ?? type),
        filter((name) => name === "verified" || name === "timeout"),
      );
      expectObservable(shown$).toBe(expected, { v: "verified", t: "timeout" });
    });

  it("runs on across retries, and waits for the work to wind down", shows(6, "-----v-t-|"));
  it("lets go as soon as the work is accepted", shows(60, "-----v----(v|)"));

  /** A task with ten seconds, of which the named stage takes twenty. */
  function slowAt(stage) {
    const tick$ = new Subject();
    const slow = () => {
      for (let second = 0; second < 20; second++) tick$.next(1000);
      return [];
    };
    // Not at once: the deadline has to be counting.
    const later = () => Promise.resolve().then(slow);
    const workspace = { [stage]: () => concat(later()).pipe(concatMap((events) => events)) };
    return ran({ options: { timeout_seconds: 10 }, tick$, workspace });
  }

  it("counts the time for preparing, and the task still settles", async () => {
    const run = await slowAt("prepare");
    expect([outcomeOf(run), run.calls]).to.eql(["failed timeout", ["prepare", "settle"]]);
  });

  it("counts the time for settling, where a git filter can hang", async () =>
    expect(outcomeOf(await slowAt("settle"))).to.equal("failed timeout"));
});

describe("a usage limit", () => {
  const NOW = new Date(2030, 0, 15).getTime();
  const hitsLimit = (resetsAt) =>
    answers({}, { failure: { code: "rate_limited" }, usageLimit: { resetsAt } });
  const realNow = Date.now;
  beforeEach(() => void (Date.now = () => NOW));
  afterEach(() => void (Date.now = realNow));

  it("sends the task back to the queue, unchecked and unsettled", async () => {
    const run = await ran({ options: VERIFY, agent: [hitsLimit(NOW + 60_000)] });
    expect(run.calls).to.eql(["prepare", "noteBaseline", "agent"]);
    expect(run.events.at(-1)).to.include({ type: "waiting", status: "queued", resumeAt: NOW + 60_000 });
  });

  it("lets the next slot go on in the same session, without the prompt again", async () => {
    const run = await finish(await ran({ agent: [hitsLimit(NOW + 60_000), answers()] }));
    expect([outcomeOf(run), run.invocations[1].session.id]).to.eql(["completed", "s1"]);
    expect(told(run, 0)).to.include("prompt of task");
    expect(told(run, 1)).not.to.include("prompt of task");
  });

  it("does not give a task its retries anew", async () => {
    const agent = [answers(), hitsLimit(NOW + 60_000), answers()];
    const run = await finish(
      await ran({ options: { ...VERIFY, verify_retries: 1 }, agent, shell: [exits(1)] }),
    );
    expect([outcomeOf(run), run.task.state.verification.attempts]).to.eql(["failed verify_failed", 2]);
  });

  it("backs off, up to a quarter of an hour, while its reset is unknown or past", async () => {
    const run = fakeRun({ agent: [hitsLimit(undefined), hitsLimit(NOW - 1)] });
    const seconds = [];
    while (seconds.length < 7) seconds.push(((await finish(run)).task.state.waiting.resumeAt - NOW) / 1000);
    expect(seconds).to.eql([2, 8, 32, 128, 512, 900, 900]);
  });

  it("fails the task when wait_out_limits is off", async () => {
    const run = await ran({ settings: { wait_out_limits: false }, agent: [hitsLimit(NOW + 60_000)] });
    expect(outcomeOf(run)).to.equal("failed rate_limited");
  });

  it("does not keep a task that is stopped while it waits from settling", async () => {
    const run = await ran({ agent: [hitsLimit(NOW + 60_000)] });
    run.emit(STOP);
    await finish(run);
    expect(typesOf(run).slice(-4)).to.eql(["waiting", "ending", "changed", "ended"]);
  });
});

describe("a follow-up", () => {
  const SESSION = { type: "session", id: "s0" };
  const followUp = (past, agent) => {
    const store = fakeStore();
    store.add("first", {}, [...past, ended("stopped")]);
    return ran({ store, spec: following("first"), agent });
  };

  it("resumes the conversation's session, with its cost so far", async () => {
    const run = await followUp([SESSION, turn({ costUsd: 1, sessionCostUsd: 1 })]);
    expect(run.invocations[0]).to.deep.include({
      session: { id: "s0", costUsd: 1 },
      parts: ["prompt of task"],
    });
  });

  it("carries a prompt that never reached the model", async () =>
    expect(told(await followUp([]), 0)).to.match(/prompt of first.*prompt of task/s));

  it("begins again, once, when a session that had cost nothing is lost", async () => {
    const run = await followUp([SESSION], [failsWith("session_not_found")]);
    expect(run.invocations.map(({ session }) => session?.id)).to.eql(["s0", undefined]);
    expect(told(run, 1)).to.match(/prompt of first.*prompt of task/s);
  });

  it("begins again when a session with paid work is lost, and says that the files hold it", async () => {
    const run = await followUp([SESSION, turn({ costUsd: 1 })], [failsWith("session_not_found"), answers()]);
    expect([outcomeOf(run), count(run, "agent")]).to.eql(["completed", 2]);
    expect(run.invocations[1].parts[0]).to.include("Your files hold that work");
  });
});
