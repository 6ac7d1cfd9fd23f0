import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { foldOverview, NO_OVERVIEW, type Overview } from "../../api/overview.js";
import type { TaskView } from "../../api/task-view.js";
import type { PageUpdate } from "../feed.js";

export type Connection = "opening" | "live" | "no_daemon" | "no_server";

export interface Feed extends Overview {
  /** The rows' tasks, oldest first. */
  tasks: TaskView[];
  byId: Map<string, TaskView>;
  /** By its path, what a project is called. */
  projects: Map<string, string>;
  connection: Connection;
  /** Stands still while nothing is known to run. */
  now: number;
}

const RETRY_MS = 1000;
const EMPTY: Feed = {
  ...NO_OVERVIEW,
  tasks: [],
  byId: new Map(),
  projects: new Map(),
  connection: "opening",
  now: Date.now(),
};

/** Each folder's name, with as many folders above it as tell it from the others. */
function namesOf(paths: string[]): Map<string, string> {
  const endOf = (path: string, length: number): string => path.split(/[\\/]/).slice(-length).join("/");
  const nameOf = (path: string, length = 1): string =>
    length < path.length &&
    paths.some((other) => other !== path && endOf(other, length) === endOf(path, length))
      ? nameOf(path, length + 1)
      : endOf(path, length) || path;
  return new Map(paths.map((path) => [path, nameOf(path)]));
}

function updated(feed: Feed, { change, isConnected }: PageUpdate): Feed {
  const overview = change ? foldOverview(feed, change) : feed;
  const tasks = overview.rows.flatMap((row) => row.tasks).sort((a, b) => a.seq - b.seq);
  return {
    ...overview,
    tasks,
    byId: new Map(tasks.map((task) => [task.task_id, task])),
    projects: namesOf([...new Set(overview.rows.map(({ project }) => project))]),
    connection: isConnected ? "live" : "no_daemon",
    now: isConnected ? Date.now() : feed.now,
  };
}

export const CurrentFeed = createContext(EMPTY);
export const useFeed = (): Feed => useContext(CurrentFeed);

/** The id of the task that is open, or "". */
export const Selected = createContext("");

/** The report and every task, kept current. Only the top of the page calls this, and provides `CurrentFeed`. */
export function useLiveFeed(): Feed {
  const [feed, setFeed] = useState(EMPTY);
  useEffect(() => {
    const connect = (): void => {
      const socket = new WebSocket(new URL("events", location.href.replace(/^http/, "ws")));
      socket.onmessage = ({ data }: MessageEvent<string>) =>
        setFeed((last) => updated(last, JSON.parse(data) as PageUpdate));
      socket.onclose = () => {
        setFeed((last) => ({ ...last, connection: "no_server" }));
        setTimeout(connect, RETRY_MS);
      };
    };
    connect();
    setInterval(
      () => setFeed((last) => (last.connection === "live" ? { ...last, now: Date.now() } : last)),
      1000,
    );
  }, []);
  return feed;
}
