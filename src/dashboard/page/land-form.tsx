import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Guard } from "../../task/status.js";
import { plural, someOf } from "../../task/wording.js";
import { draftOf, useDrafts } from "./drafts.js";
import { isLandable, type ListProps } from "./groups.js";
import { CANCELLED, waivedFor } from "./guards.js";
import { Button, DraftField, Outcome } from "./parts.js";
import { call } from "./server.js";
import { useAction } from "./use-action.js";

const BRANCH = "branch";

/** `rows` are those that are ready. */
export function LandForm({ rows: ready, feed, chosen, choose }: ListProps): JSX.Element | null {
  const { act, isBusy, outcome } = useAction();
  const [fixes, setFixes] = useState(false);
  useDrafts();
  const landable = feed.desk.rows.filter(isLandable);
  const rows = landable.filter(({ conversation }) => chosen.has(conversation)).reverse();
  if (landable.length === 0) return null;

  const land = (branch?: string): void =>
    act(async () => {
      const accept = new Set<Guard>();
      for (const row of rows) {
        const waived = await waivedFor(row, branch ? ["other_branch"] : []);
        if (!waived) return CANCELLED;
        for (const guard of waived) accept.add(guard);
      }
      const task_ids = rows.map(({ task_id }) => task_id);
      const started = await call("land_tasks", {
        task_ids,
        branch,
        accept: [...accept],
        on_failure: fixes ? "fix" : "hold",
      });
      choose([...chosen], false);
      location.hash = started.task_id;
      return undefined;
    });
  const branch = draftOf(BRANCH).trim();
  const isOff = isBusy || rows.length === 0;
  const onBranch = (): unknown => isOff || !branch || land(branch);

  return (
    <fieldset class="stack landing">
      <legend>
        Land {plural(rows.length, "chosen task")}, checked together
        {rows.length > 0 && <span class="soft">: {someOf(rows.map(({ name = "" }) => name))}</span>}
      </legend>
      <div class="bar">
        <Button
          isOff={ready.length === 0}
          onClick={() =>
            choose(
              ready.map(({ conversation }) => conversation),
              true,
            )
          }
        >
          Choose all that are ready
        </Button>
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
      <Outcome outcome={outcome} />
    </fieldset>
  );
}
