import type { JSX } from "preact";
import { useContext, useState } from "preact/hooks";
import type { ConversationView } from "../../api/conversation-view.js";
import { plural } from "../../system/text.js";
import type { ReportState } from "../../task/status.js";
import { Branches } from "./branch.js";
import { Group, isOffered, type ListProps } from "./groups.js";
import { LandForm } from "./land-form.js";
import { ActionButton } from "./parts.js";
import { Requests } from "./requests.js";
import { ResumeAll } from "./resume.js";
import { matches } from "./row.js";
import { post } from "./server.js";
import { Timeline } from "./timeline.js";
import { Selected, useFeed } from "./use-feed.js";

/** The report, grouped by what each conversation needs. */
export function Report({ query }: { query: string }): JSX.Element {
  const [feed, selected] = [useFeed(), useContext(Selected)];
  const [chosen, setChosen] = useState(new Set<string>());
  const choose: ListProps["choose"] = (conversations, isChosen) =>
    setChosen(
      new Set([...chosen, ...conversations].filter((one) => isChosen || !conversations.includes(one))),
    );
  const current = feed.rows.filter((row) => !row.isReplaced);
  const matching = current.filter((row) => !query.trim() || matches(row, feed, query));
  const isStuck = (row: ConversationView): boolean => row.state === "waiting" && isOffered(row, "resume");
  const needsSomeone = (row: ConversationView): boolean =>
    isStuck(row) || !["working", "waiting", "landed", "done"].includes(row.state);
  // A branch has its own list, and is in the others only while it needs someone.
  const rows = matching.filter((row) => !row.isBranch || needsSomeone(row));
  const inState = (...states: ReportState[]): ListProps => ({
    rows: rows.filter((row) => states.includes(row.state) && !isStuck(row)),
    chosen,
    choose,
  });
  // A filter hides no request: its task is waiting.
  const asking = feed.rows.filter(({ state }) => state === "needs_input");
  const count = current.filter(needsSomeone).length;
  const hidden = count - new Set([...asking, ...rows.filter(needsSomeone)]).size;
  const whyEmpty = feed.total > 0 ? "Nothing in the last day" : "No tasks yet";

  return (
    <div class="overview stack">
      <Branches rows={matching.filter(({ isBranch }) => isBranch)} />
      <section class={`card stack ${count > 0 ? "attention" : ""}`} aria-label="Needs you">
        <h2>
          Needs you{" "}
          <span class="soft">
            {count || "nothing"}
            {hidden > 0 && `, of which the filter hides ${hidden}`}
          </span>
        </h2>
        <Requests rows={asking.filter(({ task_id }) => task_id !== selected)} withRows />
        <Group title="Asking" {...inState()} rows={asking.filter(({ task_id }) => task_id === selected)} />
        <ResumeAll rows={current} />
        <Group title="Waiting to be resumed" {...inState()} rows={rows.filter(isStuck)} />
        <Group title="Failed" {...inState("failed")} />
        <Group title="Partly landed" {...inState("partial")} />
        <Group title="To look at" {...inState("look")} />
        <Group title="Ready to land" {...inState("ready")} />
        <LandForm {...inState("ready")} />
      </section>
      {matching.length === 0 && feed.connection !== "opening" && (
        <div class="card empty stack">
          <h2>{query.trim() ? "No task matches the filter" : whyEmpty}</h2>
          <p class="soft">
            Write a backlog and run <code>claude-orchestrator run --plan TODO.md</code> in your project, or
            ask Cursor's agent to delegate some work. Tasks appear here at once.
          </p>
        </div>
      )}
      <Group title="Working or waiting" level="h2" {...inState("working", "waiting")} />
      <Group title="Landed" level="h2" {...inState("landed")} />
      <Group title="Done" level="h2" {...inState("done")} />
      {feed.omitted > 0 && (
        <div class="bar">
          <span class="soft grow">Left out: {plural(feed.omitted, "older conversation")}.</span>
          <ActionButton work={async () => void (await post("older"))}>Show older</ActionButton>
        </div>
      )}
      {feed.total > 0 && <Timeline />}
    </div>
  );
}
