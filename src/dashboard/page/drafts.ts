// What a person has typed and not sent. It belongs to no component, so that it outlasts any of them.
import { useLayoutEffect, useState } from "preact/hooks";

const drafts = new Map<string, string>(
  JSON.parse(sessionStorage.getItem("drafts") ?? "[]") as [string, string][],
);
const listeners = new Set<() => void>();
addEventListener("pagehide", () => sessionStorage.setItem("drafts", JSON.stringify([...drafts])));

export const draftOf = (key: string): string => drafts.get(key) ?? "";

export function setDraft(key: string, text: string): void {
  if (text) drafts.set(key, text);
  else drafts.delete(key);
  listeners.forEach((listener) => listener());
}

/** Renders the component again when a draft changes. */
export function useDrafts(): void {
  const [, setCount] = useState(0);
  useLayoutEffect(() => {
    const listener = (): void => setCount((count) => count + 1);
    listeners.add(listener);
    return () => void listeners.delete(listener);
  }, []);
}

export const messageKey = (conversation: string): string => `message ${conversation}`;
export const typedKey = (requestId: string, part = 0): string => `typed ${requestId} ${part}`;

/** The requests that this page has answered. */
export const answered = new Set<string>();

/** What was typed for a request that closed without it goes to the conversation's message box. */
export function carryOver(requestId: string, conversation: string): void {
  const keys = [...drafts.keys()].filter((key) => key.startsWith(`typed ${requestId} `));
  const texts = answered.has(requestId) ? [] : keys.map(draftOf);
  for (const key of keys) drafts.delete(key);
  setDraft(
    messageKey(conversation),
    [draftOf(messageKey(conversation)), ...texts].filter(Boolean).join("\n"),
  );
}
