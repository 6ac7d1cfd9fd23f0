import { allowance } from "./allowance.js";
import { answer } from "./answer.js";
import { attach } from "./attach.js";
import { billingFor } from "./billing.js";
import type { Caller } from "./caller.js";
import { diff } from "./diff.js";
import { dispatch } from "./dispatch.js";
import { followUp } from "./follow-up.js";
import { followAll, followProject, followTask } from "./follow.js";
import { noticeHandEdits } from "./hand-edits.js";
import { list, logAfter, promptOf, snapshot, storeLongField } from "./inspect.js";
import { land } from "./land.js";
import { merge } from "./merge.js";
import { overview } from "./overview.js";
import type { Ports } from "./ports.js";
import { trust } from "./project-defaults.js";
import { dismiss, report } from "./report.js";
import { resume } from "./resume.js";
import { review } from "./review.js";
import { steer } from "./steer.js";
import { stop } from "./stop.js";
import { clean, trial } from "./trial.js";
import { undoMerge } from "./undo-merge.js";
import { verifyAgain } from "./verify-again.js";
import { markReported, wait, waysToWait } from "./wait.js";

const OPERATIONS = {
  dispatch,
  followUp,
  verifyAgain,
  noticeHandEdits,
  steer,
  answer,
  stop,
  wait,
  waysToWait,
  markReported,
  snapshot,
  logAfter,
  list,
  overview,
  diff,
  merge,
  undoMerge,
  land,
  resume,
  report,
  dismiss,
  review,
  allowance,
  billingFor,
  trust,
  trial,
  clean,
  promptOf,
  attach,
  followTask,
  followProject,
  followAll,
  storeLongField,
};

/** All that a client can ask, on behalf of one client. */
export type Operations = {
  [Name in keyof typeof OPERATIONS]: (typeof OPERATIONS)[Name] extends (
    needs: never,
    ...args: infer Args
  ) => infer Result
    ? (...args: Args) => Result
    : never;
};

export function operationsFor(ports: Ports, caller: Caller): Operations {
  const needs = { ...ports, caller };
  const all: Record<string, (given: typeof needs, ...args: never[]) => unknown> = OPERATIONS;
  const bound = Object.entries(all).map(([name, operation]) => [name, operation.bind(undefined, needs)]);
  return Object.fromEntries(bound) as Operations;
}
