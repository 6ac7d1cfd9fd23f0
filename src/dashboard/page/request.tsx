import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { escapeControls } from "../../client/format.js";
import type { Question, Request } from "../../wire/answers.js";
import { call, useAction } from "./daemon.js";
import { Outcome } from "./parts.js";

/** Give it the request's id as its key, so that nothing typed for one request is sent for the next. */
export function RequestForm({ taskId, request }: { taskId: string; request: Request }): JSX.Element {
  const { act, isBusy, outcome } = useAction();
  const [message, setMessage] = useState("");
  const [answers, setAnswers] = useState<Record<string, string>>({});
  const reply = (args: object): void =>
    act(async () => void (await call("answer_task", { task_id: taskId, request_id: request.id, ...args })));
  const deny = (): void => reply({ allow: false, message: message.trim() || undefined });

  if (request.type === "permission")
    return (
      <div class="stack">
        <p>
          It asks to use <strong>{request.tool}</strong>:
        </p>
        <pre tabIndex={0}>{escapeControls(JSON.stringify(request.input, null, 2))}</pre>
        <div class="bar">
          <button class="primary" disabled={isBusy} onClick={() => reply({ allow: true })}>
            Allow
          </button>
          <button class="danger" disabled={isBusy} onClick={deny}>
            Deny
          </button>
          <input
            aria-label="Reason for denying"
            placeholder="Why not (optional)"
            value={message}
            onInput={(event) => setMessage(event.currentTarget.value)}
          />
        </div>
        <Outcome outcome={outcome} />
      </div>
    );

  const isAnswered = request.questions.every(({ question }) => answers[question]?.trim());
  return (
    <form class="stack" onSubmit={(event) => (event.preventDefault(), reply({ answers }))}>
      {request.questions.map((item) => (
        <QuestionField
          key={item.question}
          item={item}
          value={answers[item.question] ?? ""}
          onChange={(value) => setAnswers({ ...answers, [item.question]: value })}
        />
      ))}
      <div class="bar">
        <button class="primary" disabled={isBusy || !isAnswered}>
          Answer
        </button>
        <button type="button" disabled={isBusy} onClick={deny}>
          Let it decide
        </button>
      </div>
      <Outcome outcome={outcome} />
    </form>
  );
}

function QuestionField({
  item,
  value,
  onChange,
}: {
  item: Question;
  value: string;
  onChange: (value: string) => void;
}): JSX.Element {
  const choose = (label: string): void =>
    onChange(item.multiSelect && value ? [...new Set([...value.split(", "), label])].join(", ") : label);
  return (
    <fieldset>
      <legend>{item.question}</legend>
      <div class="bar">
        {item.options?.map(({ label, description }) => (
          <button key={label} type="button" title={description} onClick={() => choose(label)}>
            {label}
          </button>
        ))}
        <input
          aria-label={item.question}
          placeholder="Your answer"
          value={value}
          onInput={(event) => onChange(event.currentTarget.value)}
        />
      </div>
    </fieldset>
  );
}
