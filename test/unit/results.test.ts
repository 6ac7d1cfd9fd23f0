import { expect } from "chai";
import { MAX_ANSWER, sizeOf } from "../../src/api/answer-size.js";
import { resultList, viewForList } from "../../src/api/results.js";
import { ended, fakeStore, turn } from "./fake-store.js";

const checked = (passed, output) => ({
  type: "verified",
  verification: { passed, attempts: 1, exit_code: passed ? 0 : 1, output },
});
const passing = (text = "done") => [turn({ text }), checked(true, `${"ok\n".repeat(1300)}all good`), ended()];
const FAILURE = `${"ok - a test\n".repeat(100)}not ok 7 - dates\n${"at some frame\n".repeat(190)}`;
const failing = (text = "done") => [
  turn({ text }),
  checked(false, FAILURE),
  { ...ended("failed"), error: { code: "verify_failed", cause: "It failed." } },
];

/** The answer to a wait for tasks with these histories. */
function answerFor(histories, timedOut = false) {
  const store = fakeStore();
  const ids = histories.map((past, at) => store.add(`t${at}`, { options: { name: `n${at}` } }, past).id);
  Object.assign(store, { row: (id) => store.rows.get(id), journal: { spill: (name) => `/spilled/${name}` } });
  const answer = resultList(
    store,
    ids.map((id) => viewForList(store, id)),
    timedOut,
  );
  expect(sizeOf(answer)).to.be.at.most(MAX_ANSWER);
  return answer.tasks;
}

const times = (count, value) => Array.from({ length: count }, () => value);
const LONG = "word ".repeat(6000);

describe("the results in a wait's answer", () => {
  it("carry names, and one line of a passing check's output", () => {
    const [running, passed] = answerFor([[{ type: "started" }], passing()]);
    expect([running.name, passed.name, passed.verification.output]).to.eql(["n0", "n1", "all good"]);
  });

  for (const count of [7, 99])
    it(`keep a failure's output whole beside ${count} long successes, which all keep their status`, () => {
      const tasks = answerFor([...times(count, passing(LONG)), failing()]);
      expect(tasks.pop()).to.deep.nested.include({
        "verification.output": FAILURE,
        "error.code": "verify_failed",
      });
      expect(tasks.map(({ status }) => status)).to.eql(times(count, "completed"));
      for (const task of tasks)
        expect(task.more ?? task.next_offset, "says that it is cut").not.to.equal(undefined);
    });

  it("keep the failing part of each output when many fail, and some room for a success", () => {
    const tasks = answerFor([passing(), ...times(20, failing(LONG))]);
    expect(tasks.shift().result).to.equal("done");
    for (const { verification, error, more } of tasks) {
      expect(verification.output).to.match(/^not ok 7 - dates/);
      expect([error.code, more]).to.eql(["verify_failed", true]);
    }
  });

  it("leave out what was reported before, but only if the wait timed out", () => {
    const histories = [[{ type: "reported" }, ...passing()], passing()];
    const [old, fresh] = answerFor(histories, true);
    expect(old).to.eql({ task_id: "t0", status: "completed", name: "n0", reported: true });
    expect([fresh.result, answerFor(histories)[0].result]).to.eql(["done", "done"]);
  });
});
