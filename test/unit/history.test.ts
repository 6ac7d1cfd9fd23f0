import { expect } from "chai";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { historyIn } from "../../src/task/store/history.js";
import { TaskStore } from "../../src/task/store/task-store.js";
import { fakeRun, finish } from "./fake-run.js";
import { ended, fakeStore, following, specOf, turn } from "./fake-store.js";

describe("a conversation's history", function () {
  this.timeout(30_000);
  const IDS = Array.from({ length: 50 }, (_, n) => `t${n}`);
  const followUp = (seq) => specOf("next", { ...following("t0"), seq });
  let home;
  beforeEach(() => void (home = mkdtempSync(join(tmpdir(), "history-"))));
  afterEach(() => rmSync(home, { recursive: true }));

  /** The history of a daemon that finds these tasks on disk, and the journals that it reads. */
  function stored(ids) {
    const writing = new TaskStore(home, () => {});
    writing.create(ids.map((id, n) => ({ spec: specOf(id, n > 0 ? following("t0") : {}), prompt: id })));
    for (const id of ids)
      for (const event of [{ type: "session", id: "s1" }, turn({ costUsd: 1 }), ended()])
        writing.emit(id, event);
    const [store, reads] = [new TaskStore(home, () => {}), []];
    const read = store.journal.read.bind(store.journal);
    store.journal.read = (id) => (reads.push(id), read(id));
    return { history: historyIn(store), reads };
  }

  it("reads each of 50 journals once, however many follow-ups ask", () => {
    const { history, reads } = stored(IDS);
    for (let seq = 1; seq <= 51; seq++) {
      expect(history.earlier(followUp(seq)).map(({ id }) => id)).to.eql(IDS.slice(0, seq - 1));
      history.changesSystemPrompt(followUp(seq));
    }
    expect(reads).to.eql(IDS);
  });

  it("costs a follow-up's whole run no journal but its predecessor's", async () => {
    const store = fakeStore();
    for (const id of IDS) store.add(id, { conversation: "t0" }, [{ type: "session", id: "s1" }, ended()]);
    const run = fakeRun({ store, spec: following("t0"), options: { protect: ["test/**"] } });
    run.history.earlier(run.task.state.spec);
    const [state, reads] = [store.state, []];
    store.state = (id) => (reads.push(id), state(id));
    await finish(run);
    expect(reads).to.eql(["t49"]);
  });

  it("leaves out a task whose journal is damaged", () => {
    const { history } = stored(IDS.slice(0, 3));
    writeFileSync(join(home, "tasks", "t1.ndjson"), "garbage\n");
    expect(history.earlier(followUp(4)).map(({ id }) => id)).to.eql(["t0", "t2"]);
  });

  it("notices a system prompt that differs from an earlier one", () => {
    const { history } = stored(["t0"]);
    expect(history.changesSystemPrompt(followUp(2))).to.equal(false);
    expect(history.changesSystemPrompt({ ...followUp(2), options: { system_prompt: "x" } })).to.equal(true);
  });
});
