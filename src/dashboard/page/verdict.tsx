import type { JSX } from "preact";
import type { ConversationView } from "../../api/conversation-view.js";
import type { TaskView } from "../../api/task-view.js";
import { factText, type Fact } from "../../system/fact.js";
import type { HoldReason } from "../../task/landing.js";
import { checkLabel, checkNotes, escapeControls, proofLines } from "../format.js";
import { Badge, Notice, Section, Verbatim } from "./parts.js";

const HOLDS: Record<HoldReason, string> = {
  unfinished: "is not finished",
  suspect: "has a suspect pass",
  conflict: "conflicts with the other work",
  private: "adds text from your uncommitted or ignored files",
  branch_behind: "needs commits that the branch lacks",
  breaks_check: "breaks the check",
  depends_on_held: "builds on work that is held",
};

/** What a subagent or a command said stands apart, and as it is. */
const Said = ({ fact, tone }: { fact: Fact; tone?: string }): JSX.Element => (
  <>
    <Notice tone={tone}>{fact.cause}</Notice>
    {fact.quote && <Verbatim>{fact.quote}</Verbatim>}
  </>
);

/** How it ended, and all that its person should know before acting. */
export function Verdict({ task, row }: { task: TaskView; row: ConversationView | undefined }): JSX.Element {
  const {
    error,
    note,
    warnings = [],
    undelivered = [],
    permission_denials = [],
    landed = [],
    held = [],
  } = task;
  const push = note?.next?.find((action) => action.do === "push")?.command;
  return (
    <>
      {task.activity && !task.request && (
        <p class={task.status === "running" ? "soft clip" : "soft"}>{escapeControls(task.activity)}</p>
      )}
      {error && <Said tone="failed" fact={error} />}
      <Notice tone={landed.length > 0 ? "completed" : "blocked"}>{!row?.held && note?.cause}</Notice>
      {push && <Verbatim>{push}</Verbatim>}
      <Notice tone="completed">{row?.state === "landed" && !row.kind && row.why?.text}</Notice>
      <Notice>{row?.state === "look" && !row.kind && row.branch && row.why?.text}</Notice>
      {row?.held && (
        <>
          <Notice>{`Its last landing left it out: it ${HOLDS[row.held.code]}.`}</Notice>
          <Verbatim>{factText(row.held)}</Verbatim>
        </>
      )}
      {warnings.map((fact) => (
        <Said key={fact.cause} fact={fact} />
      ))}
      {undelivered.map((text, at) => (
        <Notice key={at}>{`This message never reached it, and goes with the next one: ${text}`}</Notice>
      ))}
      {permission_denials.map(({ tool, input, fix = "" }, at) => (
        <Notice key={at} tone="queued">{`It was denied ${tool}: ${input}. ${fix}`}</Notice>
      ))}
      {landed.length + held.length > 0 && (
        <ul class="stack">
          {held.map(({ task_id, name, ...fact }) => (
            <li key={task_id} class="stack">
              <p>
                <Badge status="held" /> <a href={`#${task_id}`}>{name ?? task_id}</a> {HOLDS[fact.code]}.
              </p>
              <Verbatim>{factText(fact)}</Verbatim>
            </li>
          ))}
          {landed.map(({ task_id, name, commit }) => (
            <li key={task_id}>
              <Badge status="landed" /> <a href={`#${task_id}`}>{name ?? task_id}</a>{" "}
              <code class="soft">{commit?.slice(0, 10)}</code>
            </li>
          ))}
        </ul>
      )}
    </>
  );
}

export function Checks({ task: { goal, kind, verification: check } }: { task: TaskView }): JSX.Element {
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
              <span class="soft">
                {kind === "landing" ? (check.passed ? "on what landed" : "") : `at attempt ${check.attempts}`}
              </span>
            </>
          }
        >
          {proofLines(check).map((line, at) => (
            <Notice key={line} tone={at === 0 ? check.proof : undefined}>
              {line}
            </Notice>
          ))}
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
