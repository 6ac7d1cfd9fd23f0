import { useRef, useState } from "preact/hooks";

export interface Action {
  isBusy: boolean;
  outcome?: { text: string; isProblem: boolean };
  /** Runs a call; what it resolves to, or why it was refused, becomes the outcome. */
  act: (work: () => Promise<string | void>) => void;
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
