import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { ConversationView } from "../../api/conversation-view.js";
import { escapeControls, hasEnded } from "../format.js";
import { Actions } from "./actions.js";
import { BranchBadge, BranchFacts, BranchWork } from "./branch.js";
import { Changes } from "./changes.js";
import { Conversation } from "./conversation.js";
import { Facts } from "./facts.js";
import { useLoaded } from "./hooks.js";
import { Log } from "./log.js";
import { Badge, Notice } from "./parts.js";
import { Requests } from "./requests.js";
import { figuresOf, stateWord } from "./row.js";
import { ask, call } from "./server.js";
import { useFeed } from "./use-feed.js";
import { Checks, Verdict } from "./verdict.js";

// A command can change files with no event.
const FOLLOW_MS = 3000;

/** Give it the conversation as its key: what an action said then stays when the conversation goes on in a new task. */
export function Detail({ id, row }: { id: string; row: ConversationView | undefined }): JSX.Element {
  const feed = useFeed();
  const known = feed.byId.get(id);
  const version = JSON.stringify([id, row, feed.connection]);
  const loaded = useLoaded(() => call("get_task_result", { task_id: id }), version);
  const task = loaded.value?.task_id.startsWith(id) || !known ? loaded.value : undefined;
  const tick = row?.status === "running" && Math.floor(feed.now / FOLLOW_MS);
  const changes = useLoaded(
    () => (known && row?.kind !== "landing" ? ask("review", { task_id: id }) : undefined),
    JSON.stringify([id, Boolean(known), row?.state, row?.status, row?.unmerged, feed.connection, tick]),
  );
  // Before its first commit, and once it is merged or gone, the landing's own account is all that there is.
  const { value, problem } = useLoaded(
    () => (row?.isBranch ? ask("branch", { task_id: id }) : undefined),
    row?.isBranch &&
      JSON.stringify([version, feed.rows.map(({ task_id, status, state }) => [task_id, status, state])]),
  );
  const branch = row?.isBranch && !problem ? value : undefined;
  const isReading = row?.isBranch && !branch && !problem;
  const newer =
    row?.isReplaced &&
    feed.rows.find((other) => other.isBranch && other.project === row.project && other.branch === row.branch);
  // A diff that grows would push a log that is being read.
  const [isLogFirst] = useState(row !== undefined && !row.isBranch && !hasEnded(row.status));
  const log = task && <Log key={task.task_id} taskId={task.task_id} version={version} />;
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);

  return (
    <article
      class="card stack detail"
      aria-label={row?.isBranch ? "Branch" : "Task"}
      data-about={row?.conversation}
    >
      <div class="bar">
        {row?.isBranch ? (
          <BranchBadge row={row} />
        ) : (
          task && <Badge status={row?.task_id === id ? stateWord(row) : task.status} />
        )}
        <h2 class="grow" tabIndex={-1} ref={heading}>
          {escapeControls((row?.isBranch ? row.branch : row?.name) ?? task?.name ?? task?.summary ?? id)}
        </h2>
        <span class="soft figures">{row && !row.isBranch && figuresOf(row, feed.now)}</span>
        <a href="#" title="Escape">
          Close
        </a>
      </div>
      <Notice tone="failed">{loaded.problem}</Notice>
      <Requests rows={row?.task_id === id ? [row] : []} />
      {row && row.task_id !== id && (
        <p class="notice queued">
          This conversation went on: <a href={`#${row.task_id}`}>open its newest task</a>.
        </p>
      )}
      {newer && (
        <p class="notice queued">
          This is an earlier landing: <a href={`#${newer.task_id}`}>open the branch as it is now</a>.
        </p>
      )}
      {task && <Verdict task={task} row={row} isOnBranchPage={Boolean(row?.isBranch && !problem)} />}
      {isReading && <p class="soft">Reading the branch…</p>}
      {branch && <BranchFacts branch={branch} />}
      {row && <Actions row={row} changes={changes} />}
      {branch && <BranchWork branch={branch} />}
      {isLogFirst && log}
      {task && !((branch ?? isReading) && task.verification?.passed) && <Checks task={task} row={row} />}
      {task && (
        <Conversation task={task} members={row?.tasks.map(({ task_id }) => task_id) ?? [task.task_id]} />
      )}
      {(changes.value ?? !loaded.problem) && (
        <Changes
          key={id}
          source={{ task_id: id }}
          changes={loaded.problem ? { ...changes, problem: undefined } : changes}
        />
      )}
      {!isLogFirst && log}
      {task && <Facts task={task} row={row} />}
    </article>
  );
}
