import { expect } from "chai";
import { PassThrough } from "node:stream";
import { lastValueFrom, map, NEVER, tap, toArray } from "rxjs";
import { chunksOf } from "../../src/system/streams.js";
import { runProcess } from "../../src/system/process/run-process.js";

async function outputOf(script, onChunk = () => {}) {
  const spec = {
    file: "/bin/sh",
    args: ["-c", script],
    cwd: "/",
    env: { PATH: process.env.PATH },
    marker: `test-${process.pid}`,
    end$: NEVER,
  };
  const events = await lastValueFrom(
    runProcess(spec, (stdout$) => stdout$.pipe(tap(onChunk), map(String))).pipe(toArray()),
  );
  return events.filter((event) => typeof event === "string").join("");
}

describe("a process that has exited", () => {
  it("keeps all that its pipe holds, however starved the event loop is", async () => {
    const block = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
    const output = outputOf("head -c 150000 /dev/zero", block);
    // Each of these blocks the loop, ahead of the process's own output.
    for (let n = 0; n < 14; n++) chunksOf(new PassThrough().end("x")).subscribe(block);
    expect(await output).to.have.length(150_000);
  });

  it("does not wait for a pipe that a process out of reach holds open", async () => {
    const output = await outputOf("setsid env -i sh -c 'echo $$; exec sleep 600' & sleep 0.5");
    expect(process.kill(Number(output), "SIGKILL")).to.equal(true);
  });
});
