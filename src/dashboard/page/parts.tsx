import type { ComponentChildren, JSX } from "preact";
import type { Fact } from "../../system/fact.js";
import { escapeControls } from "../format.js";
import { draftOf, setDraft, useDrafts } from "./drafts.js";
import { useAction, useScrollStop, type Action } from "./hooks.js";

export const Badge = ({ status }: { status: string }): JSX.Element => (
  <span class={`badge ${status}`}>{status.replaceAll("_", " ")}</span>
);

export const Notice = ({
  tone = "blocked",
  children,
}: {
  tone?: string;
  children?: string | false;
}): JSX.Element | null => (children ? <p class={`notice ${tone}`}>{escapeControls(children)}</p> : null);

export const Outcome = ({ outcome }: Pick<Action, "outcome">): JSX.Element => (
  <div role="status" class="outcome">
    <Notice tone={outcome?.isProblem ? "failed" : "completed"}>{outcome?.text}</Notice>
  </div>
);

export const Section = ({
  title,
  children,
}: Record<"title" | "children", ComponentChildren>): JSX.Element => (
  <section class="stack">
    <h3>{title}</h3>
    {children}
  </section>
);

/** Text as it was written, with what would hide or reorder it made visible. */
export const Verbatim = ({ children }: { children: string }): JSX.Element => (
  <pre ref={useScrollStop<HTMLPreElement>()}>{escapeControls(children.replaceAll("\r\n", "\n"))}</pre>
);

/** What a subagent or a command said stands apart, and as it is. */
export const Said = ({ fact, tone }: { fact: Fact; tone?: string }): JSX.Element => (
  <>
    <Notice tone={tone}>{fact.cause}</Notice>
    {fact.quote && <Verbatim>{fact.quote}</Verbatim>}
  </>
);

interface ButtonProps {
  isOff?: boolean;
  kind?: "primary" | "danger";
  onClick: (event: MouseEvent) => void;
  children: ComponentChildren;
}

/** A button that is disabled for real would drop the keyboard's focus. */
export const Button = ({ isOff = false, kind, onClick, children }: ButtonProps): JSX.Element => (
  <button type="button" class={kind} aria-disabled={isOff} onClick={(event) => isOff || onClick(event)}>
    {children}
  </button>
);

interface ActionButtonProps extends Pick<ButtonProps, "kind" | "children"> {
  work: Parameters<Action["act"]>[0];
}

/** A button for one call, with what came of it. */
export function ActionButton({ work, kind, children }: ActionButtonProps): JSX.Element {
  const { act, isBusy, outcome } = useAction();
  return (
    <>
      <Button kind={kind} isOff={isBusy} onClick={() => act(work)}>
        {children}
      </Button>
      <Outcome outcome={outcome} />
    </>
  );
}

export function DraftField({
  draftKey,
  label,
  onSend,
}: {
  draftKey: string;
  label: string;
  onSend?: () => void;
}): JSX.Element {
  useDrafts();
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || !onSend) return;
    event.preventDefault();
    onSend();
  };
  return (
    <textarea
      rows={1}
      aria-label={label}
      placeholder={label}
      value={draftOf(draftKey)}
      onInput={(event) => setDraft(draftKey, event.currentTarget.value)}
      onKeyDown={onKeyDown}
    />
  );
}

/** A text to take elsewhere. The page is on loopback, so the browser lets it write to the clipboard. */
export const Copyable = ({ what, children }: { what: string; children: string }): JSX.Element => (
  <>
    <Verbatim>{children}</Verbatim>
    <div class="bar">
      <ActionButton work={() => navigator.clipboard.writeText(children).then(() => "Copied.")}>
        Copy {what}
      </ActionButton>
    </div>
  </>
);

export const Caveats = ({ caveats = [] }: { caveats?: string[] }): JSX.Element => (
  <>
    {caveats.map((text) => (
      <Notice key={text}>{`Caveat: ${text}`}</Notice>
    ))}
  </>
);

export const dateTime = (at: number | string): string =>
  new Date(at).toLocaleString(undefined, {
    month: "short",
    day: "numeric",
    hour: "2-digit",
    minute: "2-digit",
  });
