import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { ConversationView } from "../../api/conversation-view.js";
import type { Guard } from "../../system/fact.js";
import { plural, someOf } from "../../system/text.js";
import { CANCELLED } from "./dialog.js";
import { draftOf, useDrafts } from "./drafts.js";
import { isLandable, type ListProps } from "./groups.js";
import { waivedFor } from "./guards.js";
import { useAction } from "./hooks.js";
import { Button, DraftField, Notice, Outcome } from "./parts.js";
import { call } from "./server.js";
import { useFeed } from "./use-feed.js";

const BRANCH = "branch";

/** `rows` are those that are ready. */
export function LandForm({ rows: ready, chosen, choose }: ListProps): JSX.Element | null {
  const feed = useFeed();
  const { act, isBusy, outcome } = useAction();
  const [fixes, setFixes] = useState(false);
  // Remembers the guards that were waived, so that a second try after a refusal does not ask again.
  const [granted] = useState(new Map<string, Guard[]>());
  useDrafts();
  const landable = feed.rows.filter(isLandable);
  const rows = landable.filter(({ conversation }) => chosen.has(conversation)).reverse();
  if (landable.length === 0) return null;

  const land = (branch?: string): void =>
    act(async () => {
      const accept = new Set<Guard>();
      for (const row of rows) {
        const key = `${row.task_id} ${Boolean(branch)}`;
        // A landing checks held work again, so there is nothing to ask about that.
        const waived = await waivedFor(
          row,
          granted.get(key) ?? (branch ? ["held", "other_branch"] : ["held"]),
        );
        if (!waived) return (granted.clear(), CANCELLED);
        granted.set(key, waived);
        for (const guard of waived) accept.add(guard);
      }
      const task_ids = rows.map(({ task_id }) => task_id);
      const started = await call("land_tasks", {
        task_ids,
        branch,
        accept: [...accept].filter((guard) => guard !== "held"),
        on_failure: fixes ? "fix" : "hold",
      });
      granted.clear();
      choose([...chosen], false);
      location.hash = started.task_id;
    });
  const branch = draftOf(BRANCH).trim();
  const projectsOf = (some: ConversationView[]): string[] => [...new Set(some.map(({ project }) => project))];
  const isMixed = projectsOf(rows).length > 1;
  const isOff = isBusy || rows.length === 0 || isMixed;
  const chooseReadyIn = (project: string): void =>
    choose(
      ready.filter((row) => row.project === project).map(({ conversation }) => conversation),
      true,
    );
  const onBranch = (): unknown => isOff || !branch || land(branch);

  return (
    <fieldset class="stack landing">
      <legend>
        Land {plural(rows.length, "chosen task")}, checked together
        {rows.length > 0 && <span class="soft">: {someOf(rows.map(({ name }) => name))}</span>}
      </legend>
      <div class="bar">
        {projectsOf(ready).map((project, _, all) => (
          <Button key={project} onClick={() => chooseReadyIn(project)}>
            Choose all that are ready{all.length > 1 && ` in ${feed.projects.get(project)}`}
          </Button>
        ))}
        {rows.length > 0 && <Button onClick={() => choose([...chosen], false)}>Choose none</Button>}
        <label>
          <input type="checkbox" checked={fixes} onChange={() => setFixes(!fixes)} /> Pay a subagent to fix a
          conflict or a break
        </label>
      </div>
      <div class="bar">
        <DraftField draftKey={BRANCH} label="Branch" onSend={onBranch} />
        <Button kind="primary" isOff={isOff || !branch} onClick={onBranch}>
          Land on the branch
        </Button>
        <Button isOff={isOff} onClick={() => land()}>
          Land in my files
        </Button>
      </div>
      <Notice>{isMixed && "These are of several projects. Land one project's at a time."}</Notice>
      {rows.some(({ after }) => after) && (
        <p class="soft">The unmerged work that they build on lands with them.</p>
      )}
      <Outcome outcome={outcome} />
    </fieldset>
  );
}
