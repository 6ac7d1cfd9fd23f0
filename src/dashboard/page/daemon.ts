import { useEffect, useState } from "preact/hooks";
import type { Answers } from "../../wire/answers.js";
import type { Overview, OverviewUpdate } from "../../wire/resources.js";

// The page's side of its server.

export async function post<T>(path: string, body: object = {}): Promise<T> {
  const response = await fetch(path, { method: "POST", body: JSON.stringify(body) });
  if (response.ok) return (await response.json()) as T;
  throw new Error(
    response.status === 409
      ? ((await response.json()) as { message: string }).message
      : await response.text(),
  );
}

export const call = <T extends keyof Answers>(tool: T, args: object): Promise<Answers[T]> =>
  post(`call/${tool}`, args);

export type Connection = "opening" | "live" | "no_daemon" | "no_server";

/** Every task, newest first, kept current. */
export function useOverview(): [Overview, Connection] {
  const [overview, setOverview] = useState<Overview>({ tasks: [], total: 0, spend: {} });
  const [connection, setConnection] = useState<Connection>("opening");
  useEffect(() => {
    const events = new EventSource("events");
    events.onerror = () => setConnection("no_server");
    events.onmessage = ({ data }: MessageEvent<string>) => {
      const update = JSON.parse(data) as OverviewUpdate;
      const replaced = new Set([...(update.removed ?? []), ...update.tasks.map(({ id }) => id)]);
      setConnection(update.isConnected ? "live" : "no_daemon");
      setOverview(({ tasks }) => {
        const kept = update.isWhole ? [] : tasks.filter(({ id }) => !replaced.has(id));
        return { ...update, tasks: [...kept, ...update.tasks].sort((a, b) => b.seq - a.seq) };
      });
    };
    return () => events.close();
  }, []);
  return [overview, connection];
}

/** Loads again whenever `version` changes, showing the last value meanwhile. */
export function useLoaded<T>(
  load: (earlier?: T) => Promise<T>,
  version: unknown,
): { value?: T; problem?: string } {
  const [loaded, setLoaded] = useState<{ value?: T; problem?: string }>({});
  const [order] = useState({ asked: 0, shown: 0 });
  useEffect(() => {
    const sequence = ++order.asked;
    const show = (next: typeof loaded): void => {
      if (sequence < order.shown) return;
      order.shown = sequence;
      setLoaded(next);
    };
    load(loaded.value).then(
      (value) => show({ value }),
      (error: Error) => show({ problem: error.message }),
    );
  }, [version]);
  return loaded;
}

export interface Action {
  isBusy: boolean;
  outcome?: { text: string; isProblem: boolean };
  /** Runs a call; what it resolves to, or why it was refused, becomes the outcome. */
  act: (work: () => Promise<string | void>) => void;
}

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "act">>({ isBusy: false });
  const act: Action["act"] = (work) => {
    setState({ isBusy: true });
    work().then(
      (text) => setState({ isBusy: false, outcome: text ? { text, isProblem: false } : undefined }),
      (error: Error) => setState({ isBusy: false, outcome: { text: error.message, isProblem: true } }),
    );
  };
  return { ...state, act };
}
