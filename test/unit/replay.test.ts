import { expect } from "chai";
import { randomUUID } from "node:crypto";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { invokeClaude } from "../../src/agent/agent.js";
import { statusOf } from "../../src/task/state.js";
import { fakeRun, finish } from "./fake-run.js";

const RECORDINGS = fileURLToPath(new URL("../../fixtures/recordings/", import.meta.url));

const FINAL_STATES = {
  background: { status: "completed", text: "finished", cost: 0.018 },
  budget: { status: "failed", code: "budget", cost: 0.006 },
  edits: { status: "completed", text: "完成 🎉", cost: 0.024 },
  // The verdict is in the CLI's transcript, which a recording lacks.
  goal: { status: "failed", code: "goal_not_met", text: "done", cost: 0.024, verdict: "unknown" },
  "logged-out": { status: "failed", code: "not_logged_in", cost: 0 },
  "max-turns": { status: "failed", code: "max_turns", cost: 0.006 },
  nested: { status: "completed", text: "outer", cost: 0.024 },
  "rate-limited": { status: "queued", cost: 0 },
  "unknown-model": { status: "failed", code: "model_not_found", cost: 0 },
  "unknown-session": { status: "failed", code: "session_not_found" },
  "usage-limit": { status: "queued", cost: 0 },
};

describe("a recording of the real CLI, replayed through a whole task,", function () {
  this.timeout(30_000);
  let directory, cli;
  before(() => {
    directory = mkdtempSync(join(tmpdir(), "replay-"));
    cli = join(directory, "claude");
    writeFileSync(cli, '#!/bin/sh\nread -r prompt\nexec cat "$RECORDING"\n', { mode: 0o755 });
  });
  after(() => rmSync(directory, { recursive: true }));

  async function replay(name, settings = {}) {
    const env = { PATH: process.env.PATH, HOME: directory, RECORDING: join(RECORDINGS, `${name}.ndjson`) };
    const silenceLimits = { stalled: () => 60_000, background: () => 60_000 };
    const context = {
      env,
      silenceLimits,
      marker: randomUUID(),
      onOutput() {},
      systemPromptFile: join(directory, "system-prompt"),
    };
    const run = fakeRun({
      spec: { cli, directory, project: directory, goal: name === "goal" ? "green" : undefined },
      settings,
      agent: [({ task }, invocation) => invokeClaude({ ...context, task }, invocation)],
    });
    return (await finish(run)).task.state;
  }

  it("has a final state listed here", () =>
    expect(readdirSync(RECORDINGS)).to.have.members(
      Object.keys(FINAL_STATES).map((name) => `${name}.ndjson`),
    ));

  for (const [name, { status, code, text, cost, verdict }] of Object.entries(FINAL_STATES))
    it(`leaves ${name} ${status}${code ? ` with ${code}` : ""}`, async () => {
      const state = await replay(name);
      expect({
        status: statusOf(state),
        code: state.ending?.error?.code,
        text: state.text,
        cost: state.costUsd,
        verdict: state.judgement?.verdict,
      }).to.eql({ status, code, text, cost, verdict });
    });

  it("fails usage-limit with the time of the reset when limits are not waited out", async () => {
    const { ending } = await replay("usage-limit", { wait_out_limits: false });
    expect(ending.error.code).to.equal("rate_limited");
    expect(ending.error.cause).to.match(/20\d\d-\d\d-\d\dT/);
  });
});
