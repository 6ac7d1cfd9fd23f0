import { render, type JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Detail } from "./detail.js";
import { carryOver } from "./drafts.js";
import { keepFocus } from "./keep-focus.js";
import { ActionButton } from "./parts.js";
import { Report } from "./report.js";
import { post } from "./server.js";
import { Spend } from "./spend.js";
import { CurrentFeed, Selected, useLiveFeed, type Connection, type Feed } from "./use-feed.js";

function useSelection(): string {
  const [id, setId] = useState(location.hash.slice(1));
  useEffect(() => {
    addEventListener("hashchange", () => setId(location.hash.slice(1)));
    addEventListener("keydown", ({ key }) => void (key === "Escape" && (location.hash = "")));
  }, []);
  return id;
}

function useClosedRequests({ tasks }: Feed): void {
  const earlier = useRef(new Map<string, string>());
  useEffect(() => {
    const open = new Map(
      tasks.flatMap(({ request_id, conversation }) =>
        request_id ? [[request_id, conversation] as const] : [],
      ),
    );
    for (const [id, conversation] of earlier.current) if (!open.has(id)) carryOver(id, conversation);
    earlier.current = open;
  }, [tasks]);
}

function Banner({ connection }: { connection: Connection }): JSX.Element | null {
  if (connection === "no_server")
    return (
      <p role="alert" class="banner notice failed">
        Disconnected: this is the last known state. Run <code>claude-orchestrator dashboard</code> again and
        open its new address.
      </p>
    );
  if (connection !== "no_daemon") return null;
  return (
    <div role="alert" class="banner notice blocked bar">
      <span class="grow">The daemon is not running: this is the last known state.</span>
      <ActionButton work={async () => void (await post("reconnect"))}>Start it</ActionButton>
    </div>
  );
}

function App(): JSX.Element {
  const feed = useLiveFeed();
  const [query, setQuery] = useState("");
  const selected = useSelection();
  useClosedRequests(feed);
  const count = (status: string): number => feed.tasks.filter((task) => task.status === status).length;
  const asking = count("needs_input");
  useEffect(() => void (document.title = `${asking ? `(${asking}) ` : ""}claude-orchestrator`), [asking]);
  const row = feed.rows.find(({ tasks }) => tasks.some(({ task_id }) => task_id === selected));

  return (
    <CurrentFeed.Provider value={feed}>
      <header class="bar">
        <h1>claude-orchestrator</h1>
        <span class="soft">
          {count("running")} running · {count("queued")} queued · {feed.total} in all
        </span>
        {feed.total > 0 && <Spend />}
        <input
          type="search"
          aria-label="Filter tasks"
          placeholder="Filter tasks"
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
      </header>
      <main class={selected ? "split" : ""}>
        <Selected.Provider value={selected}>
          <Report query={query} />
        </Selected.Provider>
        {selected && feed.connection !== "opening" && (
          <Detail key={row?.conversation ?? selected} id={selected} row={row} />
        )}
      </main>
      <Banner connection={feed.connection} />
    </CurrentFeed.Provider>
  );
}

keepFocus();
render(<App />, document.body);
