import { expect } from "chai";
import { PassThrough } from "node:stream";
import { lastValueFrom, map, NEVER, toArray } from "rxjs";
import { chunksOf } from "../../src/process/fair-read.js";
import { runProcess } from "../../src/process/run-process.js";

describe("a process that exits while the daemon is busy", () => {
  it("keeps output that is still waiting for its turn", async () => {
    // Each of these takes a turn of 300 ms ahead of the process's own output.
    const block = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
    for (let n = 0; n < 14; n++) chunksOf(new PassThrough().end("x")).subscribe(block);
    const spec = {
      file: "/bin/echo",
      args: ["result"],
      cwd: "/",
      env: {},
      marker: `test-${process.pid}`,
      end$: NEVER,
    };
    const events = await lastValueFrom(
      runProcess(spec, (stdout$) => stdout$.pipe(map(String))).pipe(toArray()),
    );
    expect(events).to.include("result\n");
  });
});
