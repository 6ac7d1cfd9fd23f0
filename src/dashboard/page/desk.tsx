import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { plural } from "../../system/text.js";
import type { ReportState } from "../../task/status.js";
import { Group, type ListProps } from "./groups.js";
import { useAction } from "./hooks.js";
import { LandForm } from "./land-form.js";
import { Button, Outcome } from "./parts.js";
import { Requests } from "./requests.js";
import { ResumeAll } from "./resume.js";
import { matches } from "./row.js";
import { post } from "./server.js";
import { Spend } from "./spend.js";
import { Timeline } from "./timeline.js";
import type { Feed } from "./use-feed.js";

/** The report, grouped by what each conversation needs. */
export function DeskView({
  feed,
  query,
  selected,
}: {
  feed: Feed;
  query: string;
  selected: string;
}): JSX.Element {
  const [chosen, setChosen] = useState(new Set<string>());
  const choose: ListProps["choose"] = (conversations, isChosen) =>
    setChosen(
      new Set([...chosen, ...conversations].filter((one) => isChosen || !conversations.includes(one))),
    );
  const { act, outcome } = useAction();
  const rows = feed.rows.filter((row) => !row.isReplaced && (!query.trim() || matches(row, feed, query)));
  const inState = (...states: ReportState[]): ListProps => ({
    rows: rows.filter(({ state }) => states.includes(state)),
    feed,
    selected,
    chosen,
    choose,
  });
  // A filter hides no request: its task is waiting.
  const asking = feed.rows.filter(({ state }) => state === "needs_input");
  const count = asking.length + inState("failed", "partial", "look", "ready").rows.length;

  return (
    <div class="overview stack">
      <section class={`card stack ${count > 0 ? "attention" : ""}`} aria-label="Needs you">
        <h2>
          Needs you <span class="soft">{count || "nothing"}</span>
        </h2>
        <Requests feed={feed} rows={asking.filter(({ task_id }) => task_id !== selected)} withRows />
        <Group
          title="Asking"
          {...inState("needs_input")}
          rows={asking.filter(({ task_id }) => task_id === selected)}
        />
        <ResumeAll rows={inState("failed", "partial").rows} />
        <Group title="Failed" {...inState("failed")} />
        <Group title="Partly landed" {...inState("partial")} />
        <Group title="To look at" {...inState("look")} />
        <Group title="Ready to land" {...inState("ready")} />
        <LandForm {...inState("ready")} />
      </section>
      {rows.length === 0 && feed.connection !== "opening" && (
        <div class="card empty stack">
          <h2>
            {query.trim()
              ? "No task matches the filter"
              : feed.total > 0
                ? "Nothing in the last day"
                : "No tasks yet"}
          </h2>
          <p class="soft">Ask Cursor's agent to delegate some work. Tasks appear here at once.</p>
        </div>
      )}
      <Group title="Working or waiting" level="h2" {...inState("working", "waiting")} />
      <Group title="Landed" level="h2" {...inState("landed")} />
      <Group title="Done" level="h2" {...inState("done")} />
      {feed.omitted > 0 && (
        <div class="bar">
          <span class="soft grow">Left out: {plural(feed.omitted, "older conversation")}.</span>
          <Button onClick={() => act(async () => void (await post("older")))}>Show older</Button>
          <Outcome outcome={outcome} />
        </div>
      )}
      {feed.total > 0 && (
        <div class="charts">
          <Timeline feed={feed} />
          <Spend feed={feed} />
        </div>
      )}
    </div>
  );
}
