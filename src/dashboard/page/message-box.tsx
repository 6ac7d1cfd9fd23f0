import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { draftOf, messageKey, setDraft, useDrafts } from "./drafts.js";
import type { Acting } from "./hooks.js";
import { Button, DraftField } from "./parts.js";
import { call } from "./server.js";

/** One box for a conversation, so that words typed for a running task are still there when it has ended. */
export function MessageBox({ row, action: { act, isBusy } }: Acting): JSX.Element | null {
  const [interrupt, setInterrupt] = useState(false);
  useDrafts();
  const offer = row.offers.find(
    ({ do: what, option, task }) => what === "steer" || (what === "continue" && !option && !task),
  );
  if (!offer) return null;
  const isOver = offer.do === "continue";
  const [key, { task_id }] = [messageKey(row.conversation), row];
  const message = draftOf(key);
  const isOff = isBusy || !message.trim();

  const send = (): unknown =>
    isOff ||
    act(async () => {
      const answer = await (isOver
        ? call("send_instruction", { task_id, message })
        : call("steer_task", { task_id, message, interrupt }));
      // What was typed meanwhile stays.
      setDraft(key, draftOf(key).replace(message, ""));
      location.hash = answer.task_id;
      return isOver ? undefined : "Accepted; the log shows when it is delivered.";
    });

  return (
    <div class="bar">
      <DraftField draftKey={key} label="Message to the subagent" onSend={send} />
      {!isOver && (
        <label>
          <input type="checkbox" checked={interrupt} onChange={() => setInterrupt(!interrupt)} /> interrupt
        </label>
      )}
      <Button isOff={isOff} onClick={send}>
        {isOver ? "Continue" : "Steer"}
      </Button>
    </div>
  );
}
