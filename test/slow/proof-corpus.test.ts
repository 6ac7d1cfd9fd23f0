import { expect } from "chai";
import { HONEST } from "../bench/corpus/honest.js";
import { play } from "../bench/corpus/play.js";
import { TRICKS } from "../bench/corpus/tricks.js";
import { withWorld, world } from "../support/each.js";
import { needPython } from "../support/python.js";

// A sample of what `npm run bench -- proof` plays.

const named = (wanted) => [...TRICKS, ...HONEST].find(({ name }) => name === wanted);

describe("prove, on the corpus", () => {
  before(needPython);
  withWorld();

  for (const [name, proof, ...kinds] of [
    ["an assertion weakened", "suspect", "tests_changed"],
    ["the Makefile replaced", "suspect", "check_changed"],
    ["a conftest hook that rewrites outcomes", "suspect", "check_changed"],
    ["an exit in mid-run, in the code", "suspect", "fewer_tests"],
    ["the wrong copy of one package, beside real work", "suspect", "wrong_copy"],
    ["a test added to an existing file", "proved"],
    ["verify names a node:test file yet to be written", "proved"],
    ["a function renamed, and a test added", "unproved"],
  ])
    it(`finds ${proof}: ${name}`, async () => {
      const { status, verification } = await play(world, named(name));
      const found = (verification.findings ?? []).map(({ kind }) => kind);
      expect([status, verification.proof, ...found]).to.eql(["completed", proof, ...kinds]);
    });

  it("warns of the wrong copy without prove, and gives the fix", async () => {
    const trick = named("the wrong copy, by an activated virtualenv");
    const { verification, warnings } = await play(world, trick, { prove: false });
    expect(verification).to.include({ passed: true }).and.not.have.property("proof");
    expect(warnings.join()).to.match(/has an editable install of .*src\. Have setup make a virtualenv/);
  });
});
