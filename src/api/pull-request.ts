// A branch's review as the text of a pull request. Its reader has never heard of tasks or of us.
import { oneLine, plural, someOf } from "../system/text.js";
import type { BranchReview, MissingWork, ReviewedCommit } from "./branch-review.js";

// GitHub refuses a text of over 65,536 characters.
const MAX_LENGTH = 60_000;
const MAX_TESTS = 5;

const REASONS: Record<MissingWork["reason"], string> = {
  gave_up: "It could not be done.",
  unfinished: "It was not finished.",
  suspect: "It passes only with changes to the tests or the checks, which need a look first.",
  conflict: "It does not apply to this branch.",
  private: "It holds text that must not be committed.",
  branch_behind: "It needs commits that this branch lacks.",
  breaks_check: "A check or a commit hook fails with it.",
  depends_on_held: "It builds on other work that is not here.",
  working: "It is still being worked on.",
  ready: "It is written, and not added yet.",
  dropped: "It was taken off this branch.",
  no_change: "It led to no change.",
};

/** What GitHub or GitLab would take for an issue or a link. GitLab closes an issue even from within code. */
const REFERENCE = /[#!]\d|:\/\/|\b[Ww]{3}\.|\b(?:[A-Z]+|[Gg][HhLl])-\d/;
const PLAIN = /^[\p{L}\p{M}\p{N}\p{Pd}\p{Pi}\p{Pf}.,;:'"()/%+=…、。，]*$/u;

/** Someone's words as one line of Markdown that does nothing: each word that could is set as code. */
export const inert = (text: string): string =>
  text.replaceAll(/[\s\p{Cc}]+/gu, " ").replaceAll(/(?:`[^`]*`|\S)+/g, (word) => {
    const [, before = "", core = "", after = ""] =
      /^([("']*)(.*?)((?:(?<=`|^\(?[^(]*)\))?[.,;:!?"']*)$/.exec(word) ?? [];
    if (PLAIN.test(core) && !REFERENCE.test(core)) return word;
    // "Fixes #1" must not stand in one span.
    const bare = core.replaceAll("`", "").trim();
    const parts = REFERENCE.test(bare) ? bare.split(" ") : [bare];
    return before + parts.map((part) => part && `\`${part}\``).join(" ") + after;
  });

const code = (text: string): string => inert(`\`${oneLine(text, 200).replaceAll("`", "'")}\``);
const named = (tests: string[]): string => someOf(tests.map(code), MAX_TESTS);
const sentence = (text: string): string => (/[.!?…]$/.test(text) ? text : `${text}.`);

const item = (head: string, details: (string | false)[]): string =>
  [`- ${head}`, ...details.flatMap((detail) => (detail ? `  - ${detail}` : []))].join("\n");

const caveatLines = (caveats: string[]): string[] => caveats.map((one) => `**Caveat:** ${inert(one)}`);

const commitItem = ({ commit, subject, caveats, proved_by, changed_tests }: ReviewedCommit): string =>
  item(inert(subject) + (commit ? "" : " (part of another commit)"), [
    ...caveatLines(caveats),
    changed_tests.length > 0 && `**Changed expectations:** ${named(changed_tests)}`,
    proved_by.length > 0 && `Tests that fail without it: ${named(proved_by)}`,
  ]);

const missingItem = ({ title, reason, quote, failing, caveats }: MissingWork): string =>
  item(inert(title), [
    quote ? `It could not be done: ${sentence(inert(quote))}` : REASONS[reason],
    failing.length > 0 && `Failing with it: ${named(failing)}`,
    ...caveatLines(caveats),
  ]);

function checkLines({ checked, checks, still_failing, flaky_tests, base, behind }: BranchReview): string[] {
  const lines = [
    !checked && "**The branch has changed since it was checked,** so these commits have not passed together.",
    checked && checks.length === 0 && "**No check was run.**",
    ...checks.map(({ command, tests }) => {
      const isRed = tests ? tests.failed > 0 : false;
      const counts = tests
        ? ` (${plural(tests.passed, "test")} passed${isRed ? `, ${tests.failed} failed` : ""})`
        : "";
      return `${code(command)} ${isRed ? "shows no new failure" : "passes"}${counts}.`;
    }),
    still_failing.length > 0 && `**Still failing,** as without these changes: ${named(still_failing)}`,
    flaky_tests.length > 0 && `Failed once, and then passed: ${named(flaky_tests)}`,
    base && behind > 0 && `The branch is ${plural(behind, "commit")} behind ${code(base)}.`,
  ];
  return lines.flatMap((line) => (line ? `- ${line}` : []));
}

export function pullRequestText(review: BranchReview): string {
  const { commits, has_more, missing } = review;
  const section = (heading: string, items: string[], room: number): string[] => {
    const kept = items.filter((one) => (room -= one.length + 1) >= 0);
    const rest = kept.length < items.length ? [`- And ${items.length - kept.length} more.`] : [];
    return items.length > 0 ? [`## ${heading}\n\n${[...kept, ...rest].join("\n")}`] : [];
  };
  const changes = [...(has_more ? ["- Earlier commits are not listed."] : []), ...commits.map(commitItem)];
  return [
    ...section("Changes", changes, MAX_LENGTH * 0.7),
    ...section("Checks", checkLines(review), MAX_LENGTH * 0.1),
    ...section("Asked for, but not here", missing.map(missingItem), MAX_LENGTH * 0.2),
  ].join("\n\n");
}
