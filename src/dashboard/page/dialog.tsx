import { render, type JSX } from "preact";
import { escapeControls } from "../format.js";

export interface Asking {
  title: string;
  /** What will happen, or be lost. */
  lines?: (string | false | undefined)[];
  /** The words on the button that goes ahead. */
  yes: string;
  isDanger?: boolean;
  field?: { label: string; value?: string };
}

export const CANCELLED = "Nothing was changed.";

/** Resolves to nothing after a no, and otherwise to what the field holds. The browser keeps the focus inside. */
export function askUser({
  title,
  lines = [],
  yes,
  isDanger,
  field,
}: Asking): Promise<{ value: string } | undefined> {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  const goAhead = (event: Event): void => (event.preventDefault(), dialog.close("yes"));
  const content: JSX.Element = (
    <form class="stack" onSubmit={goAhead}>
      <h2 id="asked">{escapeControls(title)}</h2>
      {lines.map((line) => line && <p>{escapeControls(line)}</p>)}
      {field && (
        <label class="stack">
          {field.label}
          <input required autofocus defaultValue={field.value} />
        </label>
      )}
      <div class="bar">
        <button type="button" autofocus={!field} onClick={() => dialog.close()}>
          Cancel
        </button>
        <button class={isDanger ? "danger" : "primary"}>{yes}</button>
      </div>
    </form>
  );
  render(content, dialog);
  dialog.className = "card";
  dialog.setAttribute("aria-labelledby", "asked");
  // Escape closes the dialog, and not the task behind it.
  dialog.onkeydown = (event) => event.stopPropagation();
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      resolve(dialog.returnValue ? { value: dialog.querySelector("input")?.value ?? "" } : undefined);
      dialog.remove();
    };
  });
}
