import { expect } from "chai";
import { of } from "rxjs";
import { capture } from "../../src/system/process/capture.js";

const sh = async (script, options = {}) => {
  const result = await capture(
    { file: "/bin/sh", args: ["-c", script], env: process.env },
    { timeoutMs: 60_000, ...options },
  );
  return { ...result, stdout: String(result.stdout) };
};

describe("capturing a program's output", () => {
  it("feeds it the input, and returns both outputs and the exit code", async () =>
    expect(await sh("cat; echo oops >&2; exit 3", { input: "中" })).to.eql({
      code: 3,
      stdout: "中",
      stderr: "oops\n",
    }));

  it("cuts off a program that writes without end", async () =>
    expect(await sh("yes", { maxBytes: 10 })).to.include({ isCut: true }));

  it("ends a program at its timeout, or when told to", async () => {
    expect(await sh("sleep 600", { timeoutMs: 1 })).to.include({ timedOut: true });
    expect(await sh("sleep 600", { end$: of(0) })).to.include({ timedOut: true });
  });

  it("returns once the awaited text has come, while the program still runs", async () =>
    expect(await sh("printf EN; printf D; exec yes >&2", { until: "END" }))
      .to.include({ stdout: "END" })
      .and.not.have.property("timedOut"));

  it("says why a program could not start", async () =>
    expect((await capture({ file: "/no/such", args: [], env: {} }, { timeoutMs: 1 })).spawnError).to.include({
      code: "ENOENT",
    }));
});
