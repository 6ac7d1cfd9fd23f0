import { expect } from "chai";
import { setTimeout as sleep } from "node:timers/promises";
import { agent, model, script, withWorld } from "../support/each.js";
import { gate } from "../support/model.js";
import { seeded } from "../support/until.js";

describe("steering", () => {
  withWorld();

  it("is delivered or refused, never lost, in a hundred races with the task's end", async function () {
    this.timeout(900_000);
    const random = seeded(5);
    const rounds = Array.from({ length: 100 }, (_, n) => ({
      message: `RACE-${n}.`,
      lead: random() ** 2 * 300 - 20,
      interrupt: random() < 0.3,
    }));
    const outcomes = { delivered: 0, refused: 0 };
    const race = async ({ message, lead, interrupt }) => {
      const last = gate();
      const task_id = await agent.start(script(last));
      await last.reached;
      const [{ answer, isError }] = await Promise.all([
        sleep(Math.max(0, lead)).then(() => agent.raw("steer_task", { task_id, message, interrupt })),
        sleep(Math.max(0, -lead)).then(last.open),
      ]);
      expect((await agent.wait(task_id)).status).to.equal("completed");
      expect(
        model.requests.some((request) => JSON.stringify(request.messages).includes(message)),
        message,
      ).to.equal(!isError);
      if (isError) expect(answer.error.message).to.include("send_instruction");
      outcomes[isError ? "refused" : "delivered"]++;
    };
    await Promise.all(
      [0, 1].map(async () => {
        while (rounds.length > 0) await race(rounds.shift());
      }),
    );
    expect(Object.values(outcomes), "both sides of the race were reached").not.to.include(0);
  });
});
