// Everything that can be done with a conversation as it is now. The page has a button for each, and no other.
import type { Action, ErrorCode } from "../system/fact.js";
import { sumsUpHolds } from "../task/landing.js";
import { commandsIn, type TaskOptions } from "../task/options.js";
import type { ReadonlyRecords } from "../task/records.js";
import { isOver, type TaskState } from "../task/state.js";
import type { ReportState } from "../task/status.js";

export interface Offer extends Omit<Action, "do"> {
  do: Action["do"] | "steer" | "dismiss";
  /** The way on that the report gives, and not only a possibility. */
  isAdvised?: true;
  /** What `option` is set to now. */
  value?: string;
  /** For a merge: the branch that the work is meant for. */
  insteadOf?: string;
}

interface Row {
  state: ReportState;
  next: Action[];
  unmerged?: true;
  undoes?: number;
}

const LIMITS: Partial<Record<ErrorCode, keyof TaskOptions>> = {
  max_turns: "max_turns",
  budget: "max_budget_usd",
  timeout: "timeout_seconds",
};

/** The tools read a list that is written as JSON. */
const asText = (value: unknown = ""): string => (typeof value === "string" ? value : JSON.stringify(value));

/** `aim` is the newest landing that has the conversation in its plan. */
export function offersFor(records: ReadonlyRecords, task: TaskState, view: Row, aim?: TaskState): Offer[] {
  const { state, next, unmerged, undoes } = view;
  const isBeingLanded = aim !== undefined && !isOver(aim);
  const first = next.find(({ do: what }) => !["diff", "show", "status"].includes(what));
  const hasButton = ({ do: what, option, task: other, branch, fixes }: Action): boolean =>
    what === "land"
      ? // Work that is meant for no branch is merged, or chosen for a landing.
        !isBeingLanded && (branch !== undefined || fixes === true || task.spec.landing !== undefined)
      : what === "continue"
        ? (option ?? other) !== undefined
        : what === "verify" || what === "resume";
  const advised = next.filter(hasButton).map((action): Offer => ({
    ...action,
    isAdvised: (action === first && !action.accept) || undefined,
    value: action.option && asText(task.spec.options[action.option as keyof TaskOptions]),
  }));
  if (!isOver(task))
    return [...advised, ...(task.spec.landing ? [] : [{ do: "steer" } as const]), { do: "stop" }];

  const isOpen = state === "failed" || state === "partial" || (state === "look" && !unmerged);
  const others: (Offer | false | undefined)[] = [
    ...(task.spec.landing
      ? landAgain(records, task, view)
      : onWork(task, view, aim?.spec.landing?.branch, isBeingLanded)),
    undoes !== undefined && { do: "undo" },
    isOpen && { do: "dismiss" },
    { do: "discard" },
  ];
  const isNew = (offer: Offer): boolean =>
    !advised.some((one) => one.do === offer.do && one.option === offer.option);
  return [...advised, ...others.flatMap((offer) => (offer && isNew(offer) ? offer : []))];
}

function onWork(
  { spec, ending, verification, isFinished }: TaskState,
  { state, unmerged }: Row,
  branch: string | undefined,
  isBeingLanded: boolean,
): (Offer | false | undefined)[] {
  const wasKeptFromStarting =
    verification?.attempts === 0 && verification.commands?.some(({ unusable }) => unusable);
  const obstacle = wasKeptFromStarting ? "verify" : ending?.error && LIMITS[ending.error.code];
  // No check can complete work that the subagent did not finish.
  const isChecked = verification && (isFinished === true || spec.kind === "verify") && state !== "landed";
  return [
    { do: "continue" },
    state === "failed" &&
      obstacle && {
        do: "continue",
        option: obstacle,
        value: asText(spec.options[obstacle]),
        isAdvised: true,
      },
    unmerged &&
      !isBeingLanded && {
        do: "merge",
        insteadOf: branch,
        isAdvised: (state === "ready" && branch === undefined) || undefined,
      },
    isChecked && { do: "verify" },
    isChecked && { do: "verify", option: "verify", value: asText(spec.options.verify) },
  ];
}

/** For a landing that failed for a reason of its own, such as a missing command or a red base. */
function landAgain(
  { rows }: ReadonlyRecords,
  { spec, ending }: TaskState,
  { state, next }: Row,
): (Offer | false)[] {
  const { tasks: all = [], branch, givenChecks, isDryRun } = spec.landing ?? {};
  const tasks = all.filter((id) => rows.conversation(id)?.hasUnmergedWork);
  const isOwnFailure = ending?.status !== "completed" && !sumsUpHolds(ending?.error);
  if (isDryRun || !isOwnFailure || tasks.length === 0 || !["failed", "partial"].includes(state)) return [];
  if (next.some((action) => action.do === "resume")) return [];
  const given = commandsIn(givenChecks);
  return [
    { do: "land", tasks, branch, isAdvised: true },
    given.length > 0 && {
      do: "land",
      tasks,
      branch,
      option: "verify",
      value: asText(given[1] ? given : given[0]),
    },
  ];
}
