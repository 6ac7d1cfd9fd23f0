import type { JSX } from "preact";
import type { Question } from "../../api/task-view.js";
import { escapeControls } from "../format.js";
import { draftOf, setDraft, useDrafts } from "./drafts.js";
import { DraftField, Verbatim } from "./parts.js";

const ticksKey = (draftKey: string): string => `ticks of ${draftKey}`;
const ticksOf = (draftKey: string): number[] => JSON.parse(draftOf(ticksKey(draftKey)) || "[]") as number[];

/** The ticked labels as they are, and then the person's own words. A single choice has only one of those. */
export function answerOf(
  { options = [], multiSelect }: Question,
  draftKey: string,
): { answer: string; note?: string } {
  const labels = options.filter((_, at) => ticksOf(draftKey).includes(at)).map(({ label }) => label);
  const typed = draftOf(draftKey).trim();
  return !multiSelect && labels[0]
    ? { answer: labels[0], note: typed }
    : { answer: [...labels, typed].filter(Boolean).join(", ") };
}

export function QuestionField({
  item,
  draftKey,
  onSend,
}: {
  item: Question;
  draftKey: string;
  onSend: () => void;
}): JSX.Element {
  useDrafts();
  const ticks = ticksOf(draftKey);
  const toggle = (at: number): void => {
    const others = item.multiSelect ? ticks.filter((tick) => tick !== at) : [];
    setDraft(ticksKey(draftKey), JSON.stringify(ticks.includes(at) ? others : [...others, at]));
  };
  return (
    <fieldset class="stack">
      <legend>
        {escapeControls(item.question)} <span class="soft">{item.multiSelect && "(any of these)"}</span>
      </legend>
      {item.options?.map(({ label, description, preview }, at) => (
        <div class="option" key={at}>
          <button type="button" aria-pressed={ticks.includes(at)} onClick={() => toggle(at)}>
            <span class="tick" aria-hidden="true" />
            {escapeControls(label)}
          </button>
          {description !== label && <span class="soft">{escapeControls(description ?? "")}</span>}
          {preview && <Verbatim>{preview}</Verbatim>}
        </div>
      ))}
      <DraftField
        draftKey={draftKey}
        label={!item.multiSelect && ticks.length > 0 ? "A note for the subagent" : "In your own words"}
        onSend={onSend}
      />
    </fieldset>
  );
}
