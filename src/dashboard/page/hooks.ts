import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ConversationView } from "../../api/conversation-view.js";

export interface Action {
  isBusy: boolean;
  outcome?: { text: string; isProblem: boolean };
  /** Runs a call; what it resolves to, or why it was refused, becomes the outcome. */
  act: (work: () => Promise<string | void>) => void;
}

/** A conversation, and the action that its buttons share. */
export interface Acting {
  row: ConversationView;
  action: Action;
}

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "act">>({ isBusy: false });
  const isBusy = useRef(false);
  const act: Action["act"] = (work) => {
    if (isBusy.current) return;
    isBusy.current = true;
    setState({ isBusy: true });
    work()
      .then(
        (text) => setState({ isBusy: false, outcome: text ? { text, isProblem: false } : undefined }),
        (error: Error) => setState({ isBusy: false, outcome: { text: error.message, isProblem: true } }),
      )
      .finally(() => (isBusy.current = false));
  };
  return { ...state, act };
}

export interface Loaded<T> {
  value?: T;
  problem?: string;
  reload: () => void;
}

/** Loads again whenever `version` changes, one load at a time, and shows the last value meanwhile. `load` may decline. */
export function useLoaded<T>(load: () => Promise<T> | undefined, version: unknown): Loaded<T> {
  const [loaded, setLoaded] = useState<Omit<Loaded<T>, "reload">>({});
  const own = useRef({ load, isLoading: false, isStale: false }).current;
  own.load = load;
  const reload = (): void => {
    own.isStale = own.isLoading;
    if (own.isLoading) return;
    own.isLoading = true;
    Promise.resolve(own.load())
      .then(
        (value) => setLoaded({ value }),
        (error: Error) => setLoaded(({ value }) => ({ value, problem: error.message })),
      )
      .finally(() => {
        own.isLoading = false;
        if (own.isStale) reload();
      });
  };
  useEffect(reload, [version]);
  return { ...loaded, reload };
}

/** For a box that is a tab stop only while it scrolls, which not every browser sees to. */
export function useScrollStop<Box extends HTMLElement>(): RefObject<Box> {
  const ref = useRef<Box>(null);
  useLayoutEffect(() => {
    const box = ref.current;
    if (!box) return undefined;
    const observer = new ResizeObserver(() =>
      box.scrollHeight > box.clientHeight || box.scrollWidth > box.clientWidth
        ? box.setAttribute("tabindex", "0")
        : box.removeAttribute("tabindex"),
    );
    observer.observe(box);
    return () => observer.disconnect();
  }, []);
  return ref;
}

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
