import type { JSX } from "preact";
import type { ConversationView } from "../../api/conversation-view.js";
import type { TaskView } from "../../api/task-view.js";
import { factText } from "../../system/fact.js";
import { someOf } from "../../system/text.js";
import { sumsUpHolds, type HeldTask, type HoldReason } from "../../task/landing.js";
import { checkLabel, checkNotes, escapeControls, proofLines } from "../format.js";
import { WayOn } from "./actions.js";
import { Badge, Caveats, Notice, Said, Section, Verbatim } from "./parts.js";
import { stateWord, whyText } from "./row.js";
import { useFeed, type Feed } from "./use-feed.js";

const HOLDS: Record<HoldReason, string> = {
  unfinished: "is not finished",
  suspect: "has a suspect pass",
  conflict: "conflicts with the other work",
  private: "adds text from your uncommitted or ignored files",
  branch_behind: "needs commits that the branch lacks",
  breaks_check: "breaks the check",
  depends_on_held: "builds on work that is held",
};

const holdText = ({ code, hook }: HeldTask): string => (hook ? "is refused by a commit hook" : HOLDS[code]);

interface VerdictProps {
  task: TaskView;
  row: ConversationView | undefined;
  /** That page says what all of the branch's landings landed and held, in place of this one's account. */
  isOnBranchPage: boolean;
}

/** Whether what a landing did still stands. It may have been undone, or its branch deleted. */
const stands = (row: ConversationView | undefined): boolean =>
  row?.state !== "done" && row?.state !== "failed";

const rowOf = ({ rows, byId }: Feed, id: string): ConversationView | undefined =>
  rows.find(({ conversation }) => conversation === byId.get(id)?.conversation);

/** Work that a landing left out, as it is now. A branch with no commits has only this to lead on from. */
function Held({ hold }: { hold: HeldTask }): JSX.Element {
  const { task_id, name = task_id } = hold;
  const row = rowOf(useFeed(), task_id);
  const newer = row?.task_id === task_id ? undefined : row;
  return (
    <li class="stack">
      <p>
        <Badge status={newer ? stateWord(newer) : "held"} />{" "}
        <a href={`#${row?.task_id ?? task_id}`}>{name}</a> {!newer && `${holdText(hold)}.`}
      </p>
      {newer ? <p>{escapeControls(whyText(newer))}</p> : <Verbatim>{factText(hold)}</Verbatim>}
      <WayOn row={row} />
    </li>
  );
}

/** How it ended, and all that its person should know before acting. */
export function Verdict({ task, row, isOnBranchPage }: VerdictProps): JSX.Element {
  const feed = useFeed();
  const { error, note, warnings, undelivered, permission_denials, landed = [], held = [] } = task;
  // Any other reason is a warning, a hold or the report, which are shown in full.
  const isWhyNew = row?.state === "landed" || (row?.state === "look" && (row.why?.label ?? row.branch));
  const why = isWhyNew && !row.kind && !row.held && row.why?.text;
  return (
    <>
      {task.activity && !task.request && (
        <p class={task.status === "running" ? "soft clip" : "soft"}>{escapeControls(task.activity)}</p>
      )}
      {error && !sumsUpHolds(error) && <Said tone="failed" fact={error} />}
      <Notice tone={landed.length > 0 && stands(row) ? "completed" : "blocked"}>
        {!isOnBranchPage && !row?.held && note?.cause}
      </Notice>
      <Notice tone={row?.state === "landed" ? "completed" : "blocked"}>{why}</Notice>
      <Caveats caveats={row?.caveats} />
      {/* Its own error, or its next turn, says more than that it was unfinished. */}
      {row?.held && row.held.code !== "unfinished" && (
        <>
          <Notice>{`Its last landing left it out: it ${holdText(row.held)}.`}</Notice>
          <Verbatim>{factText(row.held)}</Verbatim>
        </>
      )}
      {warnings?.map((fact) => (
        <Said key={fact.cause} fact={fact} />
      ))}
      {undelivered?.map((text, at) => (
        <Notice key={at}>{`This message never reached it, and goes with the next one: ${text}`}</Notice>
      ))}
      {permission_denials?.map(({ tool, input, fix = "" }, at) => (
        <Notice key={at} tone="queued">{`It was denied ${tool}${input && `: ${input}`}. ${fix}`}</Notice>
      ))}
      {!isOnBranchPage && landed.length + held.length > 0 && (
        <ul class="stack">
          {held.map((hold) => (
            <Held key={hold.task_id} hold={hold} />
          ))}
          {landed.map(({ task_id, name, commit }) => (
            <li key={task_id}>
              <Badge status={rowOf(feed, task_id)?.state ?? "done"} />{" "}
              <a href={`#${task_id}`}>{name ?? task_id}</a> <code class="soft">{commit?.slice(0, 10)}</code>
            </li>
          ))}
        </ul>
      )}
    </>
  );
}

export function Checks({
  task: { goal, kind, verification },
  row,
}: Pick<VerdictProps, "task" | "row">): JSX.Element {
  const check = kind === "landing" && verification?.passed && !stands(row) ? undefined : verification;
  // The verdict says that the work under it is suspect.
  const isOverruled = row?.proof === "suspect" && check?.proof !== "suspect";
  const attempt = check?.attempts ? `at attempt ${check.attempts}` : "before any work";
  const named = [...new Set(check?.findings?.flatMap(({ tests = [] }) => tests))];
  return (
    <>
      {goal && (
        <Section title={`Goal: ${goal.verdict.replace("_", " ")}`}>
          <p>{escapeControls(goal.condition)}</p>
          {goal.reason && <p class="soft">{escapeControls(goal.reason)}</p>}
        </Section>
      )}
      {check && (
        <Section
          title={
            <>
              Verification:{" "}
              <span class={check.passed && !check.still_failing ? "added" : "removed"}>
                {checkLabel(check)}
              </span>{" "}
              <span class="soft">{kind === "landing" ? check.passed && "on what landed" : attempt}</span>
            </>
          }
        >
          {(isOverruled ? [] : proofLines(check)).map((line, at) => (
            <Notice key={line} tone={at === 0 ? check.proof : undefined}>
              {line}
            </Notice>
          ))}
          <Notice>{named.length > 0 && `The tests in question: ${someOf(named, 20)}.`}</Notice>
          {checkNotes(check).map((line) => (
            <Notice key={line}>{line}</Notice>
          ))}
          {check.output && (
            <details open={!check.passed}>
              <summary class="soft">Its output</summary>
              <Verbatim>{check.output}</Verbatim>
            </details>
          )}
        </Section>
      )}
    </>
  );
}
