import { relative } from "node:path";
import { isInside } from "../system/disk.js";
import { Refusal } from "../system/failure.js";
import { scriptsIn } from "../system/git/programs.js";
import { statOf } from "../system/git/raw-path.js";
import type { Repository } from "../system/git/repository.js";
import type { ReadonlyRecords } from "../task/records.js";
import { labelOf, type TaskRow } from "../task/row.js";

/**
 * Worktrees and merges need the user's filters, whose scripts a sandboxed task in place can edit. A file's change
 * time says whether it may have, and no program can set that back.
 */
export function refuseEditedScripts(records: ReadonlyRecords, { root, programs }: Repository): void {
  const couldWrite = ({ id }: TaskRow): boolean => {
    const { spec, permission, isSandboxed } = records.state(id);
    const isInPlace = !spec.landing && spec.options.isolation !== "worktree";
    const isHere = isInside(root, spec.directory) || isInside(spec.directory, root);
    return isInPlace && isHere && (permission === "sandboxed" || isSandboxed === true);
  };
  for (const script of scriptsIn(root, programs)) {
    const changedAt = statOf(script)?.ctimeMs ?? 0;
    const task = records.rows
      .all()
      .filter(
        ({ startedAt = Infinity, endedAt = Infinity }) => startedAt <= changedAt && changedAt <= endedAt,
      )
      .find(couldWrite);
    if (task)
      throw new Refusal(
        "invalid_state",
        `Your git runs ${relative(root, script)} outside the sandbox, and it was changed while the sandboxed task ${labelOf(task)} worked in your files. Once that has ended, undo it, or read the script and save it again.`,
      );
  }
}
