import { expect } from "chai";
import { marked } from "marked";
import { inert } from "../../src/api/pull-request.js";
import { caveatsIn } from "../../src/task/caveats.js";

describe("caveats", () => {
  for (const message of [
    "CAVEAT: It is slow.",
    "Done.\r\ncaveat: It is slow.\r\nAll tests pass.",
    "- **CAVEAT:** It is slow.",
    "1. **Caveat**: It is slow.",
    "**CAVEAT: It is slow.**",
    "`CAVEAT:` It is slow.",
    "> ⚠️ _Caveat 2:_ It is **slow**.",
    "- Changed it\n  - CAVEAT — It is slow.",
    "CAVEAT: It is\nslow.",
    "## Caveats\n\n- It is slow.\n\n## Tests\n\n- They pass.",
    "**CAVEAT:**\nIt is slow.\n\nBye.",
    "CAVEAT: It is slow.\nCAVEAT: It is slow.",
  ])
    it(`reads ${JSON.stringify(message)}`, () => expect(caveatsIn([message])).to.eql(["It is slow."]));

  for (const message of [
    "CAVEAT: none",
    "**CAVEAT:** None.",
    "CAVEAT: N/A",
    "Caveats: none — it is a rename.",
    "## Caveats\n\n- None",
    "```\nCAVEAT: an example\n```",
    "- See:\n\n  ~~~md\n  CAVEAT: an example\n  ~~~",
    "Output:\n\n    CAVEAT: an example",
    "One caveat: this is prose.",
    "Caveats are now parsed.",
  ])
    it(`finds none in ${JSON.stringify(message)}`, () => expect(caveatsIn([message])).to.equal(undefined));

  it("keeps one that only begins like none, and the marks of its own text", () => {
    const texts = ["None of the old files load.", "`parse_date` takes *.csv only."];
    expect(caveatsIn(texts.map((text) => `**CAVEAT:** ${text}`))).to.eql(texts);
  });

  it("reads a message that is nested too deeply for Markdown", () =>
    expect(caveatsIn([`${">".repeat(20_000)}\n\nCAVEAT: It is slow.`])).to.eql(["It is slow."]));

  it("keeps eight of 300 characters, cut between words, and says if there were more", () => {
    const lines = Array.from({ length: 20 }, (_, n) => `CAVEAT: ${n} ${"word ".repeat(99)}`);
    const caveats = caveatsIn([lines.join("\n")]);
    expect(caveats).to.have.length(8);
    expect(caveats[0])
      .to.match(/ word …$/)
      .and.have.length.within(290, 300);
    expect(caveats[7]).to.equal("More caveats are left out.");
  });
});

describe("someone's words in a pull request", () => {
  it("keeps prose and code as they read", () => {
    const text = "It's slow (see `a + b`), so \"don't\" call parse() twice!";
    expect(inert(text)).to.equal(text);
  });

  for (const text of [
    "Ask @alice (@org/team) or bob@example.com",
    "Fixes #12, closes owner/repo#3, resolves GH-4 and !5",
    "`Fixes #12` and ``closes #3`` and `Fixes `#4",
    "Closes https://example.com/o/r/issues/12 or WWW.example.com",
    '<img src="x"> <!-- hidden &#64;alice \\`<b>\\`',
    "![a](//example.com/a.png) [b][c] *d* $e$ ~~f~~\n# g",
  ])
    it(`leaves nothing active in ${JSON.stringify(text)}`, () => {
      const html = marked.parse(inert(text), { async: false }).trim();
      expect(html.replace(/<code>.*?<\/code>|<\/?p>|&(quot|#39);/g, "")).to.match(/^[a-z ,()]*$/i);
      expect(inert(text)).not.to.match(/(fixes|closes|resolves) [^`]/i);
    });
});
