import type { JSX } from "preact";
import type { Review } from "../../api/changes/review.js";
import type { Offer } from "../../api/offers.js";
import { factText } from "../../system/fact.js";
import { plural, someOf } from "../../system/text.js";
import { askUser, CANCELLED } from "./dialog.js";
import { waivedFor } from "./guards.js";
import type { Acting, Loaded } from "./hooks.js";
import { Button, Notice } from "./parts.js";
import { ask, call } from "./server.js";

const OBSTACLES = {
  conflict: "It conflicts with your files in",
  unresolved: "It has not resolved its conflicts in",
  ignored: "Files that git ignores are in its way, and would be lost. Move them, or leave them out:",
};

const RESOLVE = "Have the subagent resolve it";

interface MergeProps extends Acting {
  isAdvised?: boolean;
  changes: Loaded<Review>;
}

export function MergeButtons({ row, isAdvised, changes, action: { act, isBusy } }: MergeProps): JSX.Element {
  const { task_id } = row;
  const shown = changes.value;
  const merge = ({ exclude, fixes }: Offer): void =>
    act(async () => {
      const lines = [
        "A subagent resolves the conflicts with your files, which costs money. You can merge once it is done.",
      ];
      if (fixes && !(await askUser({ title: row.name, lines, yes: RESOLVE }))) return CANCELLED;
      const more = { exclude, on_conflict: fixes && "resolve" };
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
      const left = answer.excluded ? ` Left out: ${someOf(answer.excluded)}.` : "";
      return `Merged ${plural(count, "file")}, uncommitted.${left} ${notes}`;
    });

  return (
    <>
      <Notice tone="failed">
        {shown?.obstacle && `${OBSTACLES[shown.obstacle]} ${someOf(shown.conflicts)}`}
      </Notice>
      {shown?.offers.map((offer) => {
        const label = offer.fixes ? RESOLVE : offer.exclude ? "Merge without those files" : "Merge";
        const kind = isAdvised && !shown.obstacle ? "primary" : undefined;
        return (
          <Button key={label} kind={kind} isOff={isBusy} onClick={() => merge(offer)}>
            {label}
          </Button>
        );
      })}
    </>
  );
}
