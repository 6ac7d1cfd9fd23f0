import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { TaskView } from "../../api/task-view.js";
import { useLoaded } from "./hooks.js";
import { Markdown } from "./markdown.js";
import { Badge, Button, Said, Section, Verbatim } from "./parts.js";
import { call, post } from "./server.js";

const OPEN_TURNS = 4;
const RESULT_LENGTH = 24_000;

/** Each message of the conversation with its answer. Of a long one, the earlier are read when they are opened. */
export function Conversation({ task, members }: { task: TaskView; members: string[] }): JSX.Element | null {
  const [showsAll, setShowsAll] = useState(false);
  if (task.kind === "landing") return null;
  const shown = members.filter(
    (id, at) => showsAll || id === task.task_id || at >= members.length - OPEN_TURNS,
  );
  return (
    <Section title="Conversation">
      {shown.length < members.length && (
        <Button onClick={() => setShowsAll(true)}>Show {members.length - shown.length} earlier</Button>
      )}
      {shown.map((id) => (
        <Turn
          key={id}
          id={id}
          own={id === task.task_id ? task : undefined}
          isOneOfMany={members.length > 1}
        />
      ))}
    </Section>
  );
}

function Turn({ id, own, isOneOfMany }: { id: string; own?: TaskView; isOneOfMany: boolean }): JSX.Element {
  const prompt = useLoaded(() => post<{ text: string }>("prompt", { task_id: id }), id).value?.text;
  const other = useLoaded(
    () => (own ? undefined : call("get_task_result", { task_id: id })),
    Boolean(own),
  ).value;
  const task = own ?? other;
  return (
    <div class="stack turn">
      {isOneOfMany && task && (
        <p>
          <Badge status={task.status} /> {own ? id : <a href={`#${id}`}>{id}</a>}
        </p>
      )}
      {prompt !== undefined && <Verbatim>{prompt}</Verbatim>}
      {task?.steering?.map((text, at) => (
        <div key={at}>
          <p class="soft">Sent while it ran:</p>
          <Verbatim>{text}</Verbatim>
        </div>
      ))}
      {task?.earlier_results?.map((text, at) => (
        <Markdown key={at}>{text}</Markdown>
      ))}
      {task?.result && <Result text={task.result} />}
      {other?.error && !own && <Said tone="failed" fact={other.error} />}
      {task?.structured_output !== undefined && (
        <Verbatim>{JSON.stringify(task.structured_output, null, 2)}</Verbatim>
      )}
    </div>
  );
}

function Result({ text }: { text: string }): JSX.Element {
  const [shown, setShown] = useState(RESULT_LENGTH);
  return (
    <>
      <Markdown>{text.slice(0, shown)}</Markdown>
      {text.length > shown && (
        <Button onClick={() => setShown(shown + RESULT_LENGTH)}>Show more of it</Button>
      )}
    </>
  );
}
