import { warning } from "../task/events.js";
import { canWrite, checkOf } from "../task/state.js";
import { type Run, type Stage, stage } from "./run.js";

/** A check that passes says little of a task that did nothing. */
export const warnIfUnchanged = (run: Pick<Run, "task" | "history">): Stage =>
  stage(run, "crashed", () => {
    const { state } = run.task;
    const isUnchanged = state.filesChanged?.length === 0 && !state.diffFault && state.agentRan;
    const wasDoneBefore = (): boolean => {
      const last = run.history.earlier(state.spec).at(-1);
      const { ending, filesChanged = [] } = last ? run.history.state(last.id) : {};
      return ending?.status === "interrupted" && filesChanged.length > 0;
    };
    return isUnchanged && canWrite(state) && checkOf(state) && !wasDoneBefore()
      ? [warning("It changed no file, so verify passed on the files as it found them.")]
      : [];
  });
