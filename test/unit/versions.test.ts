import { expect } from "chai";
import { compareVersions } from "../../src/system/release.js";

describe("comparing versions", () => {
  it("goes by numbers, not by letters", () =>
    expect(["2.10.0", "2.9", "2.39.3 (Apple Git-146)", "2.9.1", "10.0"].sort(compareVersions)).to.eql([
      "2.9",
      "2.9.1",
      "2.10.0",
      "2.39.3 (Apple Git-146)",
      "10.0",
    ]));

  it("finds a version equal to itself", () => expect(compareVersions("2.1.358", "2.1.358")).to.equal(0));
});
