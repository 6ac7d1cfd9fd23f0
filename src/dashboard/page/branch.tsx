// The morning's question is about a branch: whether it is green, what is on it, what is not, and how to push it.
import type { JSX } from "preact";
import { useContext, useState } from "preact/hooks";
import type { MissingWork, ReviewedCommit } from "../../api/branch-review.js";
import type { ConversationView } from "../../api/conversation-view.js";
import type { AnswerTo } from "../../api/requests.js";
import { plural, someOf } from "../../system/text.js";
import { dollars, escapeControls, hasEnded } from "../format.js";
import { WayOn } from "./actions.js";
import { Changes } from "./changes.js";
import { FactList } from "./facts.js";
import { useLoaded } from "./hooks.js";
import { Badge, Button, Caveats, Copyable, Notice, Section } from "./parts.js";
import { stateWord, whyText } from "./row.js";
import { ask } from "./server.js";
import { Selected, useFeed } from "./use-feed.js";

type BranchAnswer = AnswerTo<"branch">;

/** A branch is green only if its tip is the one that passed, and nothing was excused. */
function badgeOf({ checked, redTests, status, next }: ConversationView): [tone: string, words: string] {
  if (!hasEnded(status)) return ["running", "filling"];
  if (checked === undefined) return ["done", "no branch"];
  // A tip that has moved is to be checked again, unless the user's branch has all of it.
  if (!checked && !next.some(({ do: what }) => what === "land" || what === "resume"))
    return ["done", "merged"];
  if (!redTests) return ["look", "not checked"];
  return redTests.length > 0 ? ["failed", "not green"] : ["landed", "green"];
}

export function BranchBadge({ row }: { row: ConversationView }): JSX.Element {
  const [tone, words] = badgeOf(row);
  return <span class={`badge ${tone}`}>{words}</span>;
}

export function Branches({ rows }: { rows: ConversationView[] }): JSX.Element | null {
  const [{ projects }, selected] = [useFeed(), useContext(Selected)];
  if (rows.length === 0) return null;
  const byProject = rows.toSorted((a, b) => a.project.localeCompare(b.project) || b.seq - a.seq);
  return (
    <section class="card stack" aria-label="Branches">
      <h2>Branches</h2>
      <ul class="rows branches">
        {byProject.map((row) => (
          <li key={row.conversation}>
            <a
              class="row"
              href={`#${row.task_id}`}
              aria-current={row.task_id === selected}
              data-conversation={row.conversation}
            >
              <BranchBadge row={row} />
              <span class="title clip">{escapeControls(row.branch ?? "")}</span>
              <span class="soft">{escapeControls(projects.get(row.project) ?? "")}</span>
              <span class="doing">{escapeControls(row.why?.text ?? "")}</span>
            </a>
          </li>
        ))}
      </ul>
    </section>
  );
}

export function BranchFacts({ branch }: { branch: BranchAnswer }): JSX.Element {
  const { checked, checks, still_failing, flaky_tests, base, behind, cost_usd, news } = branch;
  const passed = checks.map(
    ({ command, tests }) => command + (tests ? ` (${plural(tests.passed, "test")} passed)` : ""),
  );
  const facts = {
    Checks: !checked ? "None has run on its tip as it is now." : passed.join("\n") || "It has none.",
    "Still failing": someOf(still_failing, 20),
    Flaky: someOf(flaky_tests, 20),
    Base:
      base &&
      (behind > 0
        ? `${base}, which is ${plural(behind, "commit")} ahead of it`
        : `${base}, and not behind it`),
    Cost: dollars(cost_usd),
  };
  return (
    <>
      <Notice>{news.join(" ")}</Notice>
      <FactList facts={facts} />
    </>
  );
}

export function BranchWork({ branch }: { branch: BranchAnswer }): JSX.Element {
  const { task_id, commits, has_more, missing, markdown, checked, push } = branch;
  return (
    <>
      <Section title={`${has_more ? "Its last " : ""}${plural(commits.length, "commit")}`}>
        <ol class="stack commits">
          {commits.map((commit) => (
            <Commit key={commit.commit ?? commit.task_id} landing={task_id} commit={commit} />
          ))}
        </ol>
      </Section>
      {missing.length > 0 && (
        <Section title="Not on the branch">
          <ul class="stack commits">
            {missing.map((work) => (
              <Missing key={work.task_id} work={work} />
            ))}
          </ul>
        </Section>
      )}
      <Section title="The pull request">
        <Copyable what="the text">{markdown}</Copyable>
        {checked && push && <Copyable what="the command">{push}</Copyable>}
      </Section>
    </>
  );
}

function Commit({ landing, commit: shown }: { landing: string; commit: ReviewedCommit }): JSX.Element {
  const { commit, subject, task_id, caveats, proved_by, changed_tests } = shown;
  const [isOpen, setOpen] = useState(false);
  const source = { task_id: task_id ?? landing, commit };
  const changes = useLoaded(() => (isOpen ? ask("review", source) : undefined), isOpen);
  return (
    <li class="stack">
      <div class="bar">
        <strong class="grow">{escapeControls(subject)}</strong>
        <code class="soft">{commit?.slice(0, 8) ?? "squashed"}</code>
        {task_id && <a href={`#${task_id}`}>Its task</a>}
        {commit && (
          <Button onClick={() => setOpen(!isOpen)}>{isOpen ? "Hide the diff" : "Show the diff"}</Button>
        )}
      </div>
      <Caveats caveats={caveats} />
      {proved_by.length > 0 && <p class="soft">{escapeControls(`Shown by: ${someOf(proved_by, 5)}`)}</p>}
      <Notice>
        {changed_tests.length > 0 && `It changed what tests expect: ${someOf(changed_tests, 5)}`}
      </Notice>
      {isOpen && <Changes source={source} changes={changes} />}
    </li>
  );
}

function Missing({ work }: { work: MissingWork }): JSX.Element {
  const { task_id, title, state, caveats } = work;
  const row = useFeed().rows.find((one) => one.task_id === task_id);
  return (
    <li class="stack">
      <div class="bar">
        <Badge status={row ? stateWord(row) : state} />
        <strong class="grow">{escapeControls(row?.name ?? title)}</strong>
        <a href={`#${task_id}`}>Its task</a>
      </div>
      <p>{escapeControls(whyText(work))}</p>
      <Caveats caveats={caveats} />
      <WayOn row={row} />
    </li>
  );
}
