import { expect } from "chai";
import { lastValueFrom, Observable, of, throwError, toArray } from "rxjs";
import { log } from "../../src/task/events.js";
import { fromProcedure, resultOf } from "../../src/task/procedure.js";
import { until } from "../support/until.js";

const textsOf = async (procedure) =>
  (await lastValueFrom(fromProcedure(procedure).pipe(toArray()))).map(({ text }) => text);

describe("a procedure", () => {
  it("takes its next step only after its event was handled", async () => {
    const order = [];
    async function* twoSteps() {
      yield log("one");
      order.push("step");
      yield log("two");
    }
    await fromProcedure(twoSteps()).forEach(({ text }) => order.push(text));
    expect(order).to.eql(["one", "step", "two"]);
  });

  it("passes on a command's events, and gets its result", async () => {
    async function* running() {
      const { code } = yield* resultOf(of(log("output"), { type: "shell_result", code: 3 }));
      yield log(`code ${code}`);
    }
    expect(await textsOf(running())).to.eql(["output", "code 3"]);
  });

  it("can catch a command's error", async () => {
    async function* catching() {
      try {
        yield* resultOf(throwError(() => new Error("broken")));
      } catch (error) {
        yield log(error.message);
      }
    }
    expect(await textsOf(catching())).to.eql(["broken"]);
  });

  it("ends its silent command and cleans up when it is unsubscribed from", async () => {
    const seen = [];
    const command$ = new Observable(() => {
      seen.push("started");
      return () => seen.push("ended");
    });
    async function* waiting() {
      try {
        yield* resultOf(command$);
        seen.push("went on");
      } finally {
        seen.push("cleaned up");
      }
    }
    const subscription = fromProcedure(waiting()).subscribe();
    await until(() => seen.length > 0);
    subscription.unsubscribe();
    await until(() => seen.includes("cleaned up"));
    expect(seen).to.have.members(["started", "ended", "cleaned up"]);
  });
});
