import type { JSX } from "preact";
import type { Review } from "../../api/changes/review.js";
import type { ConversationView } from "../../api/conversation-view.js";
import { factText } from "../../system/fact.js";
import { plural, someOf } from "../../system/text.js";
import { CANCELLED, waivedFor } from "./guards.js";
import type { Action, Loaded } from "./hooks.js";
import { Button, Notice } from "./parts.js";
import { ask, call } from "./server.js";

const OBSTACLES = {
  conflict: "It conflicts with your files in",
  unresolved: "It has not resolved its conflicts in",
  ignored: "Files that git ignores are in its way, and would be lost. Move them, or leave them out:",
};

interface MergeProps {
  row: ConversationView;
  changes: Loaded<Review | undefined>;
  action: Action;
}

export function MergeButtons({ row, changes, action: { act, isBusy } }: MergeProps): JSX.Element {
  const { task_id } = row;
  const shown = changes.value;
  const merge = (more: { exclude?: string[]; on_conflict?: string } = {}): void =>
    act(async () => {
      const accept = await waivedFor(row);
      if (!accept) return CANCELLED;
      const now = await ask("review", { task_id });
      if (now.digest !== shown?.digest) {
        changes.reload();
        throw new Error(
          "Nothing was merged, since it is no longer what was shown. Read the changes below, and merge again.",
        );
      }
      const answer = await call("merge_task", { task_id, accept, ...more }).finally(changes.reload);
      const notes = [answer.note ?? [], answer.warnings].flat().map(factText).join(" ");
      if (answer.task_id) return void (location.hash = answer.task_id);
      if (!answer.merged) throw new Error(`${notes} ${someOf(answer.conflicts ?? [])}`);
      const count = now.files.filter(({ path }) => answer.files?.includes(path)).length;
      return `Merged ${plural(count, "file")}, uncommitted. ${notes}`;
    });
  const isOff = isBusy || !shown;

  return (
    <>
      <Notice tone="failed">
        {shown?.obstacle && `${OBSTACLES[shown.obstacle]} ${someOf(shown.conflicts)}`}
      </Notice>
      <Button kind="primary" isOff={isOff} onClick={() => merge()}>
        Merge
      </Button>
      {shown?.obstacle && (
        <Button isOff={isOff} onClick={() => merge({ exclude: shown.conflicts.map((path) => `/${path}`) })}>
          Merge without those files
        </Button>
      )}
      {shown?.obstacle && shown.obstacle !== "ignored" && (
        <Button isOff={isOff} onClick={() => merge({ on_conflict: "resolve" })}>
          Have the subagent resolve it
        </Button>
      )}
    </>
  );
}
