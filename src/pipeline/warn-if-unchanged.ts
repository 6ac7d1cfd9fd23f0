import { warning } from "../task/events.js";
import { canWrite, checkOf, wasCutShort } from "../task/state.js";
import { type Run, type Stage, stage } from "./run.js";

/** A check that passes says little of a task that did nothing. */
export const warnIfUnchanged = (run: Pick<Run, "task" | "history">): Stage =>
  stage(run, "crashed", () => {
    const { state } = run.task;
    const isUnchanged = state.filesChanged?.length === 0 && !state.diffFault && state.agentRan;
    const wasDoneBefore = (): boolean => {
      const earlier = run.history.earlier(state.spec).map(({ id }) => run.history.state(id));
      const cutShort = earlier.slice(earlier.findLastIndex(({ ending }) => !wasCutShort(ending)) + 1);
      return cutShort.some(({ filesChanged }) => filesChanged?.length);
    };
    return isUnchanged && canWrite(state) && checkOf(state) && !wasDoneBefore()
      ? [warning({ code: "unchanged", cause: "It changed no file, so verify passed on the files as it found them." })]
      : [];
  });
