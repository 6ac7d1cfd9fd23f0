import { expect } from "chai";
import { spawnSync } from "node:child_process";
import { condaPrograms } from "../support/conda.js";
import { CHECKOUT } from "../support/programs.js";

describe("on Node 24", () => {
  it("the demo lands its three tasks", function () {
    this.timeout(600_000);
    const bin = condaPrograms("nodejs=24") ?? this.skip();
    const { status, stdout, stderr } = spawnSync(`${bin}/node`, ["--import", "tsx", "test/demo/demo.ts"], {
      cwd: CHECKOUT,
      encoding: "utf8",
      // Without TEST_PRODUCT, the product runs on the Node that runs the demo.
      env: { ...process.env, TEST_NO_BUILD: "1", TEST_PRODUCT: undefined },
    });
    expect(stdout, stderr).to.match(
      /Landed 3 tasks on night[^]*Tests that fail without it: `one thing is singular`/,
    );
    expect(status).to.equal(0);
  });
});
