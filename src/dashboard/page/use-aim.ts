import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

// Nobody has read a request sooner than this.
const READING_MS = 600;

let pointer = "";
const placeOf = ({ clientX, clientY }: PointerEvent): string => `${clientX} ${clientY}`;
addEventListener("pointermove", (event) => (pointer = placeOf(event)));

export interface Aim {
  isReady: boolean;
  onPointerMove: (event: PointerEvent) => void;
  /** False for a click on something that came to the pointer, and not the pointer to it. */
  isAimed: (event?: MouseEvent) => boolean;
}

export function useAim(element: RefObject<HTMLElement>, isShown: boolean): Aim {
  const [isReady, setReady] = useState(false);
  const aimedAt = useRef<number | undefined>(undefined);

  const top = (): number => Math.round((element.current?.getBoundingClientRect().top ?? 0) + scrollY);
  // It waits anew whenever it has moved, as when a request above it has closed.
  const seen = useRef<{ top?: number; timer?: number }>({}).current;
  useLayoutEffect(() => {
    if (!isShown || seen.top === top()) return;
    clearTimeout(seen.timer);
    Object.assign(seen, { top: top(), timer: setTimeout(() => setReady(true), READING_MS) });
    setReady(false);
  });
  return {
    isReady,
    onPointerMove: (event) => void (placeOf(event) !== pointer && (aimedAt.current = top())),
    isAimed: (event) =>
      (event as PointerEvent | undefined)?.pointerType !== "mouse" || aimedAt.current === top(),
  };
}
