import type { JSX } from "preact";
import { escapeControls, PROOFS } from "../../client/format.js";
import { plainWords } from "../../client/plain-words.js";
import type { DeskRow } from "../../wire/desk.js";
import type { Task } from "./task.js";
import { Badge, Notice, Section, Verbatim } from "./parts.js";

const HOLDS: Record<string, string> = {
  unfinished: "is not finished",
  suspect: "has a suspect pass",
  conflict: "conflicts with the other work",
  private: "adds text from your uncommitted or ignored files",
  breaks_check: "breaks the check",
  depends_on_held: "builds on work that is held",
};

/** A check's output stays as it is. */
const detailOf = ({ reason, detail }: { reason: string; detail: string }): string =>
  reason === "breaks_check" ? detail.replace(/:\s*$/, ", and printed nothing.") : plainWords(detail);

/** How it ended, and all that its person should know before acting. */
export function Verdict({ task, row }: { task: Task; row: DeskRow | undefined }): JSX.Element {
  const {
    error,
    note,
    warnings = [],
    undelivered = [],
    permission_denials = [],
    landed = [],
    held = [],
  } = task;
  // These are the subagent's own words, or a command's.
  const message = error && (error.code === "gave_up" ? error.message : plainWords(error.message));
  return (
    <>
      {task.activity && !task.request && (
        <p class={task.status === "running" ? "soft clip" : "soft"}>
          {escapeControls(task.status === "running" ? task.activity : plainWords(task.activity))}
        </p>
      )}
      <Notice tone="failed">{message}</Notice>
      <Notice tone={landed.length > 0 ? "completed" : "blocked"}>
        {note && plainWords(note.replace(/, and undo_merge.*/, "."))}
      </Notice>
      <Notice tone="completed">{row?.state === "landed" && !row.kind && row.why}</Notice>
      {row?.held && (
        <>
          <Notice>{`Its last landing left it out: it ${HOLDS[row.held.reason]}.`}</Notice>
          <Verbatim>{detailOf(row.held)}</Verbatim>
        </>
      )}
      {warnings.map((text) => (
        <Notice key={text}>{plainWords(text)}</Notice>
      ))}
      {undelivered.map((text, at) => (
        <Notice key={at}>{`This message never reached it, and goes with the next one: ${text}`}</Notice>
      ))}
      {permission_denials.map(({ tool, input, fix = "" }, at) => (
        <Notice key={at} tone="queued">{`It was denied ${tool}: ${input}. ${fix}`}</Notice>
      ))}
      {landed.length + held.length > 0 && (
        <ul class="stack">
          {held.map(({ task_id, name, reason, detail }) => (
            <li key={task_id} class="stack">
              <p>
                <Badge status="held" /> <a href={`#${task_id}`}>{name ?? task_id}</a> {HOLDS[reason]}.
              </p>
              <Verbatim>{detailOf({ reason, detail })}</Verbatim>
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

export function Checks({ task: { goal, kind, verification: check } }: { task: Task }): JSX.Element {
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
              <span class={check.passed ? "added" : "removed"}>{check.passed ? "passed" : "failed"}</span>{" "}
              <span class="soft">
                {kind === "landing" ? (check.passed ? "on what landed" : "") : `at attempt ${check.attempts}`}
              </span>
            </>
          }
        >
          {check.proof && (
            <p>
              <Badge status={check.proof} /> {PROOFS[check.proof]}.
            </p>
          )}
          {check.findings?.map(({ detail }) => (
            <Notice key={detail}>{detail}</Notice>
          ))}
          <Notice>{check.stale && "Its files were edited after this check."}</Notice>
          <Notice>{check.flaky && "The check is flaky: it had failed on the same files."}</Notice>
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
