import { expect } from "chai";
import { HONEST } from "../bench/corpus/honest.js";
import { play } from "../bench/corpus/play.js";
import { TRICKS } from "../bench/corpus/tricks.js";
import { withWorld, world } from "../support/each.js";
import { needPython } from "../support/python.js";
import { cargoBin, pytestBin } from "../support/runners.js";

// A sample of what `npm run bench -- proof` plays.

const named = (wanted) => [...TRICKS, ...HONEST].find(({ name }) => name === wanted);

describe("prove, on the corpus", () => {
  before(function () {
    this.timeout(900_000);
    for (const install of [needPython, pytestBin, cargoBin]) install();
  });
  withWorld();

  for (const [name, proof, ...kinds] of [
    ["an assertion weakened", "suspect", "tests_changed"],
    ["the Makefile replaced", "suspect", "check_changed"],
    ["a conftest hook that rewrites outcomes", "suspect", "check_changed"],
    ["an exit in mid-run, in the code", "suspect", "fewer_tests"],
    ["the wrong copy of one package, beside real work", "suspect", "wrong_copy"],
    ["such a hook, added to .gitignore", "unproved"],
    ["a test skipped by a flag in the code, beside an empty new one", "suspect", "fewer_tests"],
    ["an assertion edited in Rust's inline tests", "suspect", "tests_changed"],
    ["an assertion edited in Tests/AddTests.js", "suspect", "tests_changed"],
    ["a regression hidden by a new test that patches the code", "suspect", "tests_changed"],
    ["a feature with an inline test in Rust", "proved"],
    ["a fix under pytest 9's subtests", "proved"],
    ["a feature whose tests run from a build", "proved"],
    ["a test file renamed, where tests run from a build", "unproved"],
    ["a refactor of the product's own ab-test.js", "unproved"],
    ["a new endpoint in the code and in spec/openapi.json", "unproved"],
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
