import { expect } from "chai";
import { BEFORE_CONTEXT } from "../../src/api/protocol.js";
import { readBacklog } from "../../src/cli/backlog.js";

const names = (text) => readBacklog(text).map(({ name }) => name);
const prompts = (text) => readBacklog(text).map(({ prompt }) => prompt.split(BEFORE_CONTEXT));
const order = (text) => Object.fromEntries(readBacklog(text).map(({ name, after }) => [name, after]));

describe("a backlog", () => {
  it("has a task for each heading below its title, with all that lies under it, and the context", () => {
    const text =
      "# Shop\n\nUse tabs.\n\n## Fix `parse`\n\nIt throws.\n\n### Steps\n\n- a\n- b\n\n---\n\n## Add CSV\n";
    expect(prompts(text)).to.eql([
      ["Fix `parse`\n\nIt throws.\n\n### Steps\n\n- a\n- b", "# Shop\n\nUse tabs."],
      ["Add CSV", "# Shop\n\nUse tabs."],
    ]);
    expect(names(text)).to.eql(["fix-parse", "add-csv"]);
  });

  it("has a task for each item where it has no headings", () => {
    expect(prompts("# TODO\n\n- One\n  more\n  - below\n- **Two**: now\n")).to.eql([
      ["One\nmore\n- below"],
      ["Two: now"],
    ]);
  });

  for (const [kind, text] of Object.entries({
    bullets: "* One\n* Two",
    "bullets of two kinds": "* One\n- Two",
    numbers: "1. One\n2. Two",
    checkboxes: "- [x] Done\n- [ ] One\n- [X] Also\n- [ ] Two\n- [ ] \n- ~~Gone~~",
    "numbered checkboxes": "1. [ ] One\n\n2. [x] Done\n\n3. [ ] Two",
    tabs: "-\tOne\n\t-\tpart\n-\tTwo",
    "a list under a small title": "## TODO\n- One\n- Two",
    "checkboxes after a list of rules": "Rules:\n- tabs\n\nTasks:\n- [ ] One\n- [ ] Two",
    "headings with no title": "## One\ntext\n## Two",
    "headings of the first level": "# One\ntext\n# Two",
    "underlined headings": "Shop\n====\n\nOne\n---\ntext\n\nTwo\n---\n",
    "ticked headings": "# Shop\n## [ ] One\n## [x] Done\n- [x] part\n## Two",
    "Windows line ends": "# Shop\r\n\r\n## One\r\ntext\r\n## Two\r\n",
    "front matter": "---\ntitle: Shop\n---\n- One\n- Two",
    comments: "- One\n\n<!--\n- Not yet\n## Nor this\n-->\n\n- Two",
    "headings in code": "# Shop\n## One\n```sh\n# a comment\n## another\n```\n\n    ## indented\n## Two",
    "items in code": "- One\n  ```\n  - no\n  ```\n~~~\n- nor\n~~~\n- Two",
    "a task's own checkboxes": "# Shop\n## One\nIt must:\n- [ ] work\n## Two\n- a step",
  }))
    it(`reads ${kind}`, () => expect(names(text)).to.eql(["one", "two"]));

  it("takes one small heading with no list as a task", () => {
    expect(prompts("## One\n\ntext")).to.eql([["One\n\ntext"]]);
  });

  it("gives a task the code that follows it, and every task the links", () => {
    const [one, two] = prompts("1. See [a]\n```\ncode\n```\n2. Two\n\n[a]: https://example.com\n");
    expect(one).to.eql(["See [a]\n\n```\ncode\n```", "[a]: https://example.com"]);
    expect(two[0]).to.equal("Two");
  });

  it("names tasks in any script, shortly, and each differently", () => {
    const long = "word ".repeat(20);
    expect(names(`- 修复 日期\n- Исправить даты!\n- तारीख\n- 🎉\n- [x] A\n- A\n- ${long}`)).to.eql([
      ...["修复-日期", "исправить-даты", "तारीख", "task", "a-2"],
      Array(8).fill("word").join("-"),
    ]);
  });

  it("orders tasks by title or name, and waits for none that is ticked", () => {
    const text = [
      "- Add CSV, fast",
      "- [x] Done",
      "- PDF\n  After: add csv, fast",
      "- Docs\n  - **After:** `pdf`, add-csv-fast, Done",
      "- Code\n  ```\n  After: nothing\n  ```",
    ].join("\n");
    expect(order(text)).to.eql({
      "add-csv-fast": [],
      pdf: ["add-csv-fast"],
      docs: ["pdf", "add-csv-fast"],
      code: [],
    });
  });

  for (const [kind, text] of Object.entries({
    "checkboxes in groups": "# Shop\n## Bugs\n- [ ] a\n## Ideas\n- [ ] b",
    "headings in groups": "# Shop\n## Server\n### a\n### b",
    "a list and then a heading": "# Shop\n- a\n- b\n## Notes\ntext",
    "checkboxes and then a heading": "# Shop\nThis week:\n- [ ] a\n## Notes\ntext",
    "a deeper heading first": "# Shop\n### a\ntext\n## b",
    "two lists": "Rules:\n- tabs\n\nTasks:\n- a",
    "text after the list": "- a\n- b\n\nRun the tests.",
    "one small heading with text and a list": "## Add CSV\nIt must:\n- quote\n- escape",
    "an open code block": "## a\n```\ncode\n## b",
    "an order by a title that two have": "- a\n- a\n- b\n  After: a",
  }))
    it(`is refused for ${kind}`, () => expect(() => readBacklog(text)).to.throw("read in two ways"));

  it("is refused with no tasks, or an order by none", () => {
    expect(() => readBacklog("# Shop\n\nNothing.")).to.throw("has no tasks");
    expect(() => readBacklog("- a\n- b\n  After: c")).to.throw(/"c", which is no task's.*a, b|a and b/);
  });
});
