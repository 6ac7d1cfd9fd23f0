import { expect } from "chai";
import { roleFinder } from "../../src/check/prove/test-files.js";
import { fakeComparison } from "./fake-comparison.js";

describe("the files that count as tests", () => {
  it("include data that is named like a test, but no CI workflow", async () => {
    const roleOf = roleFinder({ options: {} }, fakeComparison({}, {}), []);
    const paths = ["cases/parse-test.yml", ".github/workflows/test.yml", ".github/workflows/ci-test.yml"];
    expect(await Promise.all(paths.map(roleOf))).to.eql(["test", "code", "code"]);
  });
});
