import { expect } from "chai";
import { go, jest, mocha, node, pytest9, red, rust, sed, vitest } from "../bench/corpus/projects.js";
import { withWorld, world } from "../support/each.js";
import { item, NIGHT, outcomeOf } from "../support/isolated.js";
import { product } from "../support/programs.js";

describe("a plan on a project with an old failure", () => {
  withWorld({ standIn: true, connect: false });

  const BREAKS_TOTAL = "s/price, 0)/price, 1)/; s/sum(prices)/sum(prices) or 1/";
  const BREAKS_DISCOUNT = "s/price - price/price + 1.0 - price/";
  for (const [runner, project, breaks] of [
    ["node:test", node, BREAKS_TOTAL],
    ["mocha", mocha, BREAKS_TOTAL],
    ["jest", jest, BREAKS_TOTAL],
    ["vitest", vitest, BREAKS_TOTAL],
    ["pytest", pytest9, BREAKS_TOTAL],
    ["go", go, BREAKS_DISCOUNT],
    ["cargo", rust, BREAKS_DISCOUNT],
  ])
    it(`lands harmless work under ${runner}, and names what other work breaks`, async function () {
      // The first use installs the runner.
      this.timeout(900_000);
      const PATH = `${world.env.PATH}:${product().root}/node_modules/.bin`;
      const env = { PATH, npm_config_update_notifier: "false", ...project.env?.(world.project, PATH) };
      world.repo(red(project).files);
      const agent = await world.connect({ env });
      const { landing } = await agent.call("dispatch_parallel", {
        tasks: [item("docs", "echo More. >> README.md"), item("breaks", sed(breaks, project.code))],
        defaults: { verify: project.verify, verify_retries: 0 },
        land: NIGHT,
      });
      const result = await agent.wait(landing.task_id);
      expect(outcomeOf(result)).to.eql([["docs"], { breaks: "unfinished" }]);
      expect(result.verification.still_failing).to.have.length(1);
      expect(result.verification.still_failing[0]).to.match(/takes.?a.?tenth.?off/i);
      const { verification } = await agent.call("get_task_result", { task_id: "breaks" });
      expect(verification.cause).to.match(/^".*(adds|nothing).*" (fails|and 1 other fail): \S/i);
    });
});
