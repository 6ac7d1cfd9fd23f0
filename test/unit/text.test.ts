import { expect } from "chai";
import { clip, clipStart } from "../../src/system/text.js";

describe("clipping a text", () => {
  for (const cut of [clip, clipStart])
    it(`by ${cut.name} never gives more than the limit`, () => {
      for (let limit = 0; limit < 12; limit++) expect(cut("0123456789", limit)).to.have.length.at.most(limit);
      expect(cut("0123456789", 10)).to.equal("0123456789");
    });
});
