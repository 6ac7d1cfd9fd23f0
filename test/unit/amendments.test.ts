import { expect } from "chai";
import { from, lastValueFrom, toArray } from "rxjs";
import { amend, commitEach, ownEvents } from "../../src/task/records.js";

const STALE = { type: "stale" };

describe("steps that yield amendments", () => {
  it("go on only once each is stored", async () => {
    const order = [];
    async function* steps() {
      yield amend("a", STALE);
      order.push("change on disk");
      return "done";
    }
    expect(await commitEach({ commit: (id) => order.push(id) }, steps())).to.equal("done");
    expect(order).to.eql(["a", "change on disk"]);
  });

  it("get the error, and make no further change, when one cannot be stored", async () => {
    async function* steps() {
      try {
        yield amend("a", STALE);
        return "changed";
      } catch (error) {
        return error.message;
      }
    }
    const commit = () => {
      throw new Error("disk full");
    };
    expect(await commitEach({ commit }, steps())).to.equal("disk full");
  });

  it("send a running task's own events out on its stream, and store only those of others", async () => {
    const stored = [];
    async function* steps() {
      yield* [amend("earlier", STALE), amend("running", STALE), { type: "started" }];
    }
    const event$ = from(ownEvents({ commit: (id) => stored.push(id) }, "running", steps()));
    expect(await lastValueFrom(event$.pipe(toArray()))).to.eql([STALE, { type: "started" }]);
    expect(stored).to.eql(["earlier"]);
  });
});
