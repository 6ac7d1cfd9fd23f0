import { catchError, defer, EMPTY, filter, ignoreElements, mergeMap, type Observable } from "rxjs";
import { callerFor } from "../api/caller.js";
import type { Ports } from "../api/ports.js";
import { goOn } from "../api/start/resume.js";
import { messageOf } from "../system/failure.js";
import { planOf } from "../task/dependencies.js";
import type { LiveTask } from "../task/live-task.js";
import { wasCutShort } from "../task/state.js";

const MAX_CONTINUATIONS = 2;

/**
 * Continues a plan's task that a crash or a hang cut short, with the environment that it had. The follow-up is
 * stored in the same instant as the end, so the landing never sees a task that cannot go on.
 */
export function continuePlans(ports: Ports, shutdown: AbortSignal): Observable<never> {
  const { store, scheduler, log } = ports;
  const onEnd = ({ id, state }: LiveTask): Observable<unknown> => {
    const { conversation, continuations = 0 } = state.spec;
    const env = scheduler.environmentOf(id);
    const goesOn =
      wasCutShort(state.ending) &&
      continuations < MAX_CONTINUATIONS &&
      !shutdown.aborted &&
      store.rows.conversation(conversation)?.newest.id === id &&
      planOf(store.liveStates(), conversation);
    if (!env || !goesOn) return EMPTY;
    return defer(() => goOn({ ...ports, caller: callerFor(state.spec, env) }, state, continuations + 1)).pipe(
      catchError((error) => (log(`could not continue ${id}: ${messageOf(error)}`), EMPTY)),
    );
  };
  return store.live$.pipe(
    mergeMap((task) =>
      task.event$.pipe(
        filter(({ type }) => type === "ended"),
        mergeMap(() => onEnd(task)),
      ),
    ),
    ignoreElements(),
  );
}
