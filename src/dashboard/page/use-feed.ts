import { useEffect, useState } from "preact/hooks";
import type { Desk, PageUpdate } from "../../wire/desk.js";
import type { Overview, OverviewTask } from "../../wire/resources.js";

export type Connection = "opening" | "live" | "no_daemon" | "no_server";

export interface Feed extends Overview {
  desk: Desk;
  byId: Map<string, OverviewTask>;
  connection: Connection;
  /** Stands still while nothing is known to run. */
  now: number;
}

const RETRY_MS = 1000;
const EMPTY: Feed = {
  tasks: [],
  total: 0,
  spend: {},
  today: "",
  shortDays: [],
  desk: { rows: [], omitted: 0 },
  byId: new Map(),
  connection: "opening",
  now: Date.now(),
};

function updated(feed: Feed, update: PageUpdate): Feed {
  const byId = new Map(update.isWhole ? [] : feed.byId);
  for (const id of update.removed ?? []) byId.delete(id);
  for (const task of update.tasks) byId.set(task.id, task);
  return {
    ...update,
    byId,
    tasks: [...byId.values()].sort((a, b) => a.seq - b.seq),
    desk: update.desk ?? feed.desk,
    connection: update.isConnected ? "live" : "no_daemon",
    now: update.isConnected ? Date.now() : feed.now,
  };
}

/** The report and every task, kept current. */
export function useFeed(): Feed {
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
