import { type JSX, render } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { OverviewTask } from "../../wire/resources.js";
import { type Connection, post, useAction, useOverview } from "./daemon.js";
import { Detail } from "./detail.js";
import { Attention, Projects } from "./lists.js";
import { Outcome } from "./parts.js";
import { Spend } from "./spend.js";
import { Timeline } from "./timeline.js";

function useSelection(): string {
  const [id, setId] = useState(location.hash.slice(1));
  useEffect(() => {
    addEventListener("hashchange", ({ oldURL }) => {
      setId(location.hash.slice(1));
      // Back to the row that was open, so that the keyboard keeps its place.
      const row = `[data-task="${CSS.escape(new URL(oldURL).hash.slice(1))}"]`;
      if (!location.hash) requestAnimationFrame(() => document.querySelector<HTMLElement>(row)?.focus());
    });
    addEventListener("keydown", ({ key }) => void (key === "Escape" && (location.hash = "")));
  }, []);
  return id;
}

/** The time, and a new render every second so that running tasks' clocks move. */
function useNow(): number {
  const [, setTick] = useState(0);
  useEffect(() => void setInterval(() => setTick((tick) => tick + 1), 1000), []);
  return Date.now();
}

const matches = (task: OverviewTask, query: string): boolean =>
  [task.id, task.name, task.summary, task.status, task.project].some((text) =>
    text?.toLowerCase().includes(query),
  );

function Banner({ connection }: { connection: Connection }): JSX.Element | null {
  const { act, outcome } = useAction();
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
      <button onClick={() => act(async () => void (await post("reconnect")))}>Start it</button>
      <Outcome outcome={outcome} />
    </div>
  );
}

function App(): JSX.Element {
  const [overview, connection] = useOverview();
  const [query, setQuery] = useState("");
  const selected = useSelection();
  const now = useNow();
  const tasks = overview.tasks.filter((task) => matches(task, query.trim().toLowerCase()));
  const open = overview.tasks.find(({ id }) => id === selected);
  const count = (status: string): number => overview.tasks.filter((task) => task.status === status).length;
  const asking = count("needs_input");
  useEffect(() => void (document.title = `${asking ? `(${asking}) ` : ""}claude-orchestrator`), [asking]);

  return (
    <>
      <header class="bar">
        <h1>claude-orchestrator</h1>
        <span class="soft">
          {count("running")} running · {count("queued")} queued · {overview.total} in all
        </span>
        <input
          type="search"
          aria-label="Filter tasks"
          placeholder="Filter tasks"
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
      </header>
      <Banner connection={connection} />
      <main class={open ? "split" : ""}>
        <div class="overview stack">
          {tasks.length > 0 ? (
            <>
              <Attention tasks={tasks} selected={selected} now={now} />
              <div class="charts">
                <Timeline tasks={tasks} now={now} />
                <Spend overview={overview} now={now} />
              </div>
              <Projects tasks={tasks} selected={selected} now={now} />
            </>
          ) : (
            connection !== "opening" && (
              <div class="card empty stack">
                <h2>{overview.total > 0 ? "No task matches the filter" : "No tasks yet"}</h2>
                <p class="soft">
                  Ask Cursor's agent to delegate some work, or run <code>claude-orchestrator run "…"</code>.
                  Tasks appear here at once.
                </p>
              </div>
            )
          )}
          {overview.total > overview.tasks.length && (
            <p class="soft">
              Older tasks are left out; <code>claude-orchestrator list --all</code> shows them.
            </p>
          )}
        </div>
        {open && <Detail key={open.id} task={open} now={now} />}
      </main>
    </>
  );
}

render(<App />, document.body);
