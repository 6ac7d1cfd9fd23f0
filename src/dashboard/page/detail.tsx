import { Fragment, type JSX } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { escapeControls, PROOFS } from "../../client/format.js";
import type { TaskResult, TaskStatus } from "../../wire/answers.js";
import type { OverviewTask } from "../../wire/resources.js";
import { Actions } from "./actions.js";
import { Changes } from "./changes.js";
import { call, useLoaded } from "./daemon.js";
import { type Page, Paged } from "./paged.js";
import { Badge, figuresOf, Section, titleOf } from "./parts.js";
import { RequestForm } from "./request.js";

const LOG_LINES = 200;

type Loaded = TaskStatus & TaskResult;

/** Asks only for the lines after those that it has, which the task's log buffer holds. */
async function load(task_id: string, earlier: Loaded | undefined): Promise<Loaded> {
  const [{ log_cursor: end = 0 }, result] = await Promise.all([
    call("get_task_status", { task_id, include_logs: true }),
    call("get_task_result", { task_id }),
  ]);
  let { logs = [], log_cursor: cursor = 0 } = earlier ?? {};
  if (cursor < end - LOG_LINES) [logs, cursor] = [[], end - LOG_LINES];
  for (;;) {
    const status = await call("get_task_status", { task_id, logs_after: cursor });
    logs = [...logs, ...(status.logs ?? [])].slice(-LOG_LINES);
    cursor = status.log_cursor ?? end;
    if (cursor >= end) return { ...result, ...status, logs, request: status.request };
  }
}

export function Detail({ task, now }: { task: OverviewTask; now: number }): JSX.Element {
  const { value, problem } = useLoaded<Loaded>((earlier) => load(task.id, earlier), JSON.stringify(task));
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);
  return (
    <article class="card stack detail" aria-label="Task">
      <div class="bar">
        <Badge status={task.status} />
        <h2 class="grow" tabIndex={-1} ref={heading}>
          {titleOf(task)}
        </h2>
        <span class="soft figures">{figuresOf(task, now)}</span>
        <a href="#" title="Escape">
          Close
        </a>
      </div>
      {problem && <p class="notice failed">{problem}</p>}
      {value?.error && (
        <p class="notice failed">
          <strong>{value.error.code}</strong> {value.error.message}
        </p>
      )}
      {[value?.note, ...(value?.warnings ?? [])].map(
        (text) =>
          text && (
            <p key={text} class="notice blocked">
              {text}
            </p>
          ),
      )}
      {value?.request && <RequestForm key={value.request.id} taskId={task.id} request={value.request} />}
      <Actions task={task} />
      {value && <Findings task={value} />}
      <Changes task={task} />
      {value && <Facts task={value} after={task.after} />}
    </article>
  );
}

function Findings({ task }: { task: Loaded }): JSX.Element {
  const { goal, verification: check, result, task_id } = task;
  const page = async (offset: number): Promise<Page> => {
    const more = await call("get_task_result", { task_id, offset });
    return { text: more.result ?? "", next: more.next_offset };
  };
  return (
    <>
      {task.activity && !task.request && <p class="soft clip">{task.activity}</p>}
      {task.earlier_results?.map((text, index) => (
        <Section key={index} title="Earlier result">
          <pre tabIndex={0}>{text}</pre>
        </Section>
      ))}
      {result && (
        <Section title="Result">
          <Paged
            key={result}
            first={{ text: result, next: task.next_offset }}
            load={page}
            show={(text) => <pre tabIndex={0}>{text}</pre>}
          />
        </Section>
      )}
      {goal && (
        <Section title={`Goal: ${goal.verdict.replace("_", " ")}`}>
          <p>{goal.condition}</p>
          {goal.reason && <p class="soft">{goal.reason}</p>}
        </Section>
      )}
      {check && (
        <Section
          title={
            <>
              Verification:{" "}
              <span class={check.passed ? "added" : "removed"}>{check.passed ? "passed" : "failed"}</span>{" "}
              <span class="soft">at attempt {check.attempts}</span>
            </>
          }
        >
          {check.proof && <p>{`${check.proof}: ${PROOFS[check.proof]}`}</p>}
          {check.findings?.map(({ detail }) => (
            <p key={detail} class="notice blocked">
              {detail}
            </p>
          ))}
          {check.output && (
            <details open={!check.passed}>
              <summary class="soft">Its output</summary>
              <pre tabIndex={0}>{check.output}</pre>
            </details>
          )}
        </Section>
      )}
      <Section title="Log">
        <Log lines={task.logs ?? []} />
      </Section>
    </>
  );
}

/** Follows its end, unless the reader has scrolled up. */
function Log({ lines }: { lines: string[] }): JSX.Element {
  const list = useRef<HTMLOListElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(
    () => void (isAtEnd.current && list.current?.scrollTo(0, list.current.scrollHeight)),
    [lines],
  );
  const onScroll = ({
    currentTarget: { scrollTop, clientHeight, scrollHeight },
  }: JSX.TargetedEvent<HTMLOListElement>): void =>
    void (isAtEnd.current = scrollTop + clientHeight >= scrollHeight - 4);
  if (lines.length === 0) return <p class="soft">Nothing yet.</p>;
  return (
    <ol class="log" tabIndex={0} ref={list} onScroll={onScroll}>
      {lines.map((line, index) => (
        <li key={index}>{escapeControls(line)}</li>
      ))}
    </ol>
  );
}

function Facts({ task, after = [] }: { task: TaskStatus; after?: string[] }): JSX.Element {
  const links = (ids: (string | undefined)[]): JSX.Element[] | undefined =>
    ids[0]
      ? ids.map((id) => (
          <Fragment key={id}>
            <a href={`#${id}`}>{id}</a>{" "}
          </Fragment>
        ))
      : undefined;
  const facts = {
    Task: task.task_id,
    Prompt: task.summary,
    Directory: task.working_directory,
    Branch: task.branch,
    Permission: task.permission,
    Billing: task.billing?.replace("_", " "),
    "Resumes at": task.resume_at && new Date(task.resume_at).toLocaleString(),
    After: links(after),
    Continues: links([task.resumed_from]),
    "Goes on in": links([task.continued_by]),
  };
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([label, value]) =>
          value && (
            <Fragment key={label}>
              <dt>{label}</dt>
              <dd>{value}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}
