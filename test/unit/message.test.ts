import { expect } from "chai";
import { BEFORE_CONTEXT } from "../../src/api/protocol.js";
import { joinMessages, subjectOf, titleOf } from "../../src/land/message.js";

describe("a landed commit's message", () => {
  for (const [subjects, lead] of [
    [["test: cover a document with no pages at all", "feat: add PDF export"], 1],
    [["feat: add PDF export with page numbers", "fix(api)!: drop toText"], 1],
    [["Add PDF export", "Fix a typo in the heading of the export page"], 0],
    [["WIP on the export of reports, not done yet", "Export PDF", "fixup! Export PDF"], 1],
    [["Add export", "Add PDF export to reports"], 1],
  ])
    it(`leads with "${subjects[lead]}"`, () =>
      void expect(subjectOf(joinMessages(subjects))).to.equal(subjects[lead]));

  it("keeps the others' words, and each trailer once at the end", () => {
    const messages = [
      "test: cover it\n\nWith no pages.\n\nRefs: #1\nSigned-off-by: A <a@b>",
      "feat: add PDF\n\nNote: it is slow\nfor now.\n\nBREAKING CHANGE: toText\n  is gone\nSigned-off-by: A <a@b>",
    ];
    expect(joinMessages(messages)).to.equal(
      "feat: add PDF\n\nNote: it is slow\nfor now.\n\n* test: cover it\n\nWith no pages.\n\nRefs: #1\nSigned-off-by: A <a@b>\nBREAKING CHANGE: toText\n  is gone",
    );
  });

  it("keeps the trailers of a body that is cut", () => {
    const message = joinMessages([`Add it\n\n${"word ".repeat(2000)}\n\nRefs: #1`]);
    expect(message)
      .to.match(/…\n\nRefs: #1$/)
      .and.have.length.below(4100);
  });

  for (const [prompt, title] of [
    ["\n## 1. **Add** CSV export\r\n\r\nIn src/report.ts.", "Add CSV export"],
    ["---\n- [ ] Fix [the parser](https://example.com/1)", "Fix the parser"],
    [`Add \`*.csv\` export${BEFORE_CONTEXT}# Shop`, "Add `*.csv` export"],
    ["/goal 日付を直す", "日付を直す"],
    ["#12 is to be fixed", "#12 is to be fixed"],
    ["Rename ".repeat(20), `${"Rename ".repeat(10)}…`],
  ])
    it(`takes the title "${title}" from a prompt`, () => void expect(titleOf(prompt)).to.equal(title));
});
