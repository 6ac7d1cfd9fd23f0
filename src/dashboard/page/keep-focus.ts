const rowOf = (conversation: string): HTMLElement | null =>
  document.querySelector(`[data-conversation="${CSS.escape(conversation)}"]`);

/** Whether it is there and can be seen. */
function focus(element: HTMLElement | null | undefined): boolean {
  if (!element?.isConnected || !element.checkVisibility()) return false;
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
  return true;
}

/** When the element that has the focus goes, gives it to the same conversation's row, or to the nearest thing around it. */
export function keepFocus(): void {
  let trail: HTMLElement[] = [];
  addEventListener(
    "focusin",
    (event) => (trail = event.composedPath().filter((part) => part instanceof HTMLElement)),
  );
  new MutationObserver(() => {
    if (document.activeElement !== document.body || trail[0]?.isConnected !== false) return;
    const gone = trail.filter(({ isConnected }) => !isConnected);
    const conversation = gone.map(({ dataset }) => dataset["conversation"] ?? dataset["about"]).find(Boolean);
    if (!focus(conversation ? rowOf(conversation) : undefined)) trail.some(focus);
  }).observe(document.body, { childList: true, subtree: true });
}
