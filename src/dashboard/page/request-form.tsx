import { Fragment, type JSX } from "preact";
import { useRef } from "preact/hooks";
import type { Request } from "../../api/task-view.js";
import { escapeControls } from "../format.js";
import { answered, draftOf, typedKey, useDrafts } from "./drafts.js";
import { useAction, useAim, useLoaded } from "./hooks.js";
import { Button, DraftField, Notice, Outcome, Verbatim } from "./parts.js";
import { answerOf, QuestionField } from "./question.js";
import { call } from "./server.js";
import { useFeed } from "./use-feed.js";

const MOVED =
  "This moved under your pointer, so nothing was sent. Read it, move the pointer, and click again.";

export function RequestForm({ taskId, requestId }: { taskId: string; requestId: string }): JSX.Element {
  const { value: task, problem } = useLoaded(
    async () => (await call("get_task_status", { task_id: taskId })).task,
    useFeed().connection === "live",
  );
  const request = task?.request?.id === requestId ? task.request : undefined;
  const form = useRef<HTMLDivElement>(null);
  const { isReady, isAimed, onPointerMove } = useAim(form, request !== undefined);
  const { act, isBusy, outcome } = useAction();
  useDrafts();
  if (!task || !request) return <Notice tone="failed">{problem}</Notice>;

  const isOff = isBusy || !isReady;
  /** `notes` are typed words that the answer has no room for. They go first, so that the task cannot end without them. */
  const reply = (args: object, notes: (string | undefined)[], event?: MouseEvent): void =>
    act(async () => {
      if (!isAimed(event)) throw new Error(MOVED);
      const message = notes.filter(Boolean).join("\n");
      if (message) await call("steer_task", { task_id: taskId, message });
      answered.add(requestId);
      await call("answer_task", { task_id: taskId, request_id: requestId, ...args }).catch(
        (error: unknown) => {
          answered.delete(requestId);
          throw error;
        },
      );
    });
  const questions = request.type === "question" ? request.questions : [];
  const given = questions.map((item, at) => ({ ...item, ...answerOf(item, typedKey(requestId, at)) }));
  const answers = Object.fromEntries(given.map(({ question, answer }) => [question, answer]));
  const isAnswered = given.every(({ answer }) => answer);
  const notes = given.map(({ note }) => note);
  const answer = (event?: MouseEvent): void => reply({ answers }, notes, event);
  const typed = (at = 0): string => draftOf(typedKey(requestId, at)).trim();
  const allTyped = questions.map((_, at) => typed(at));

  return (
    <div class="stack" ref={form} onPointerMove={onPointerMove}>
      {request.type === "permission" ? (
        <>
          <p>
            It works in <code>{escapeControls(task.working_directory ?? "")}</code>, and asks to use{" "}
            <strong>{escapeControls(request.tool)}</strong>:
          </p>
          <Notice tone="failed">{task.outside && `That is outside its folder: ${task.outside}`}</Notice>
          <ToolInput request={request} />
          <div class="bar">
            <Button
              kind="primary"
              isOff={isOff}
              onClick={(event) => reply({ allow: true }, [typed()], event)}
            >
              Allow
            </Button>
            <Button
              kind="danger"
              isOff={isOff}
              onClick={(event) => reply({ allow: false, message: typed() || undefined }, [], event)}
            >
              Deny
            </Button>
            <DraftField draftKey={typedKey(requestId)} label="A note for the subagent" />
          </div>
        </>
      ) : (
        <>
          {request.questions.map((item, at) => (
            <QuestionField
              key={at}
              item={item}
              draftKey={typedKey(requestId, at)}
              onSend={() => isOff || !isAnswered || answer()}
            />
          ))}
          <div class="bar">
            <Button kind="primary" isOff={isOff || !isAnswered} onClick={answer}>
              Answer
            </Button>
            <Button isOff={isOff} onClick={(event) => reply({ allow: false }, allTyped, event)}>
              Let it decide
            </Button>
          </div>
        </>
      )}
      <Outcome outcome={outcome} />
    </div>
  );
}

/** Every field, with texts as they were typed. */
function ToolInput({ request }: { request: Extract<Request, { type: "permission" }> }): JSX.Element {
  const { command, ...others } = request.input as Record<string, unknown>;
  const textOf = (value: unknown): string =>
    typeof value === "string" ? value : JSON.stringify(value, null, 2);
  return (
    <>
      {command !== undefined && <Verbatim>{textOf(command)}</Verbatim>}
      <dl class="facts">
        {Object.entries(others).map(([name, value]) => (
          <Fragment key={name}>
            <dt>{escapeControls(name.replaceAll("_", " "))}</dt>
            <dd>
              {textOf(value).includes("\n") ? (
                <Verbatim>{textOf(value)}</Verbatim>
              ) : (
                escapeControls(textOf(value))
              )}
            </dd>
          </Fragment>
        ))}
      </dl>
    </>
  );
}
