import type { JSX } from "preact";
import { hasEnded } from "../../client/format.js";
import { plainWords } from "../../client/plain-words.js";
import { messageOf } from "../../task/failure.js";
import { someOf } from "../../task/wording.js";
import type { DeskRow, Review } from "../../wire/desk.js";
import type { Task } from "./detail.js";
import { isLandable } from "./groups.js";
import { CANCELLED } from "./guards.js";
import { MergeButtons } from "./merge-buttons.js";
import { MessageBox } from "./message-box.js";
import { Button, Outcome } from "./parts.js";
import { resume } from "./resume.js";
import { call, post } from "./server.js";
import { useAction } from "./use-action.js";
import type { Loaded } from "./use-loaded.js";

async function undo(task_id: string): Promise<string> {
  const {
    undone,
    files = [],
    conflicts = [],
    warnings = [],
    note = "",
  } = await call("undo_merge", { task_id });
  if (!undone) throw new Error(`${plainWords(note)} ${someOf(conflicts)}`);
  return `Took the merge back out of ${someOf(files) || "your files"}. ${warnings.map(plainWords).join(" ")}`;
}

/** The daemon says what would be lost, and that is a question of its own. */
async function discard({ name, members: task_ids, unmerged }: DeskRow): Promise<string | void> {
  const loss = unmerged ? "Its unmerged work is lost, with its record." : "Its record is removed.";
  if (!confirm(`Discard ${name}?\n\n${loss}`)) return CANCELLED;
  const remove = (force: boolean): Promise<unknown> => call("stop_task", { task_ids, cleanup: true, force });
  const reason = await remove(false).then(() => undefined, messageOf);
  const isAsked = unmerged && reason?.includes("unmerged work");
  if (reason && !isAsked && !confirm(`${reason}\n\nDiscard it all the same?`)) return CANCELLED;
  if (reason) await remove(true);
  location.hash = "";
}

/** What can be done with a conversation, by its row in the report. */
export function Actions({
  row,
  task,
  changes,
}: {
  row: DeskRow;
  task: Task | undefined;
  changes: Loaded<Review | undefined>;
}): JSX.Element {
  const action = useAction();
  const { task_id, status, state, kind } = row;
  const isOver = hasEnded(status);
  const button = (
    label: string,
    work: () => Promise<string | void>,
    look?: "primary" | "danger",
  ): JSX.Element => (
    <Button key={label} kind={look} isOff={action.isBusy} onClick={() => action.act(work)}>
      {label}
    </Button>
  );
  const open = (started: { task_id: string } | undefined): void =>
    void (location.hash = started?.task_id ?? task_id);

  return (
    <div class="stack">
      {!kind && <MessageBox row={row} action={action} />}
      <div class="bar">
        {isLandable(row) && <MergeButtons row={row} changes={changes} action={action} />}
        {status === "interrupted" &&
          !kind &&
          button("Resume", async () => open((await resume([task_id])).tasks[0]), "primary")}
        {isOver &&
          !kind &&
          task?.verification &&
          state !== "landed" &&
          button("Verify again", () => call("verify_task", { task_id }).then(open))}
        {isOver && row.canUndo && button("Undo the merge", () => undo(task_id))}
        {isOver &&
          (state === "failed" || (state === "look" && !row.unmerged)) &&
          button("Dismiss", () =>
            post("dismiss", { task_id }).then(() => "Dismissed. Its record and its work are kept."),
          )}
        {!isOver && button("Stop", async () => void (await call("stop_task", { task_id })), "danger")}
        {isOver && button("Discard", () => discard(row), "danger")}
      </div>
      <Outcome outcome={action.outcome} />
    </div>
  );
}
