// Why a row of the report is in its state, and what to do next.
import { gistOf } from "../check/output-digest.js";
import { factText, type Action } from "../system/fact.js";
import { oneLine, plural, someOf } from "../system/text.js";
import { isFixable, type HeldTask } from "../task/landing.js";
import { activityOf, isOver, suspectsIn, type TaskState } from "../task/state.js";
import type { ReportState } from "../task/status.js";
import { branchNews, placeText } from "./branch-note.js";
import type { Branch } from "./branches.js";
import { inPlaceOfMerge, landingSummary, wayOn } from "./task-view.js";

export const WHY_LENGTH = 300;

interface Row {
  state: ReportState;
  held?: HeldTask;
  unmerged?: true;
  /** Its work is suspect, or builds on work that still is. */
  isSuspect?: boolean;
}

interface Reason {
  label?: string;
  text?: string;
  next?: Action[];
}

const startOfReport = ({ text }: TaskState): string | undefined => text && oneLine(text, WHY_LENGTH / 2);

/** `aim` is the newest landing that has the conversation in its plan, and `landedOn` the branch that its work went to. */
export function ofTask(
  task: TaskState,
  { state, held, unmerged, isSuspect }: Row,
  aim?: TaskState,
  landedOn?: Branch,
): Reason {
  const place = landedOn?.placeOf(task.spec.conversation);
  const where = landedOn && placeText(landedOn, task.spec.conversation);
  if (place === "dropped" || place === "unknown") {
    const again: Action = { do: "land", tasks: [task.spec.id], branch: landedOn?.name };
    if (state === "look") return { text: where, next: place === "dropped" ? [again] : [] };
    if (state === "done" && task.isDismissed) return { text: `Dismissed. ${where}` };
  }
  const { ending, verification, warnings, waiting } = task;
  // Named in full: with no arguments a landing takes all that is ready, into the user's files.
  const land: Action = { do: "land", tasks: [task.spec.id], branch: aim?.spec.landing?.branch };
  const changed = verification?.findings?.flatMap(({ tests, files }) => tests ?? files ?? []);
  const declared =
    changed && verification?.proof !== "suspect"
      ? ` As declared, it changed or removed tests${changed.length > 0 ? `: ${someOf([...new Set(changed)], 3)}` : ""}.`
      : "";
  switch (state) {
    case "needs_input":
      return { text: activityOf(task), next: [{ do: "status" }, { do: "answer" }] };
    case "failed": {
      const error = ending?.error;
      const check =
        error?.code === "verify_failed" && verification?.passed === false ? verification : undefined;
      // A record of an older release has only the output.
      const gist = check && !check.cause && gistOf(check.output, WHY_LENGTH - 20);
      const text = error ? gist || factText(error) : `It was ${ending?.status}.`;
      return { label: error?.code, text, next: wayOn(task) };
    }
    case "look":
      // Landing it would be refused, and accepting it would accept the work under it unseen.
      if (held?.code === "depends_on_held")
        return { label: `held, ${held.code}`, text: `${factText(held)} It can land once that has.` };
      if (isSuspect)
        return {
          label: "suspect",
          text: suspicionOf(task),
          // Accepted work that was then held for a conflict or a break would only be held again.
          next: [
            { do: "diff" },
            { ...land, accept: "suspect", ...(isFixable(held) && { fixes: true }) },
            { do: "continue" },
          ],
        };
      if (held) return { label: `held, ${held.code}`, text: factText(held), next: held.next };
      if (suspectsIn(task).length > 0)
        return {
          text: "The suspect work under it has been corrected or discarded, and a landing takes it as it is now.",
          next: [land],
        };
      if (land.branch !== undefined && !unmerged && warnings.every(({ code }) => code === "unchanged"))
        return {
          label: "no change",
          text: startOfReport(task) ?? "It changed no file.",
          next: [{ do: "show" }, { do: "continue" }],
        };
      return verification?.stale
        ? { label: "stale", text: "its files were edited after the check", next: [{ do: "verify" }] }
        : {
            text: warnings[0] ? factText(warnings[0]) : startOfReport(task),
            next: warnings[0]?.next?.flatMap(
              inPlaceOfMerge(land.branch === undefined ? undefined : land),
            ) ?? [{ do: "show" }],
          };
    case "ready": {
      const isRest = task.worktree?.steps.some(({ restOf }) => restOf);
      const passed = verification?.still_failing ? "Its check shows no new failure." : "Its check passed.";
      return {
        text: `${isRest ? "What a merge left out is still unmerged. " : ""}${verification?.passed ? passed : "It has no check."}${declared}`,
        next: [aim && !isOver(aim) ? { do: "wait", task: aim.spec.id } : land],
      };
    }
    case "working":
    case "waiting":
      return {
        text: activityOf(task),
        next: waiting?.next ?? (waiting?.status === "blocked" ? [] : [{ do: "wait" }]),
      };
    case "landed": {
      const branch = task.merges.length === 0 && task.landedOn?.branch;
      const recorded = branch ? `It landed on ${branch}.` : "It is merged into your files.";
      return { text: (where ?? recorded) + declared };
    }
    default: {
      if (task.isUndone) return { text: "It was undone." };
      const how = ending?.error
        ? `failed (${ending.error.code.replaceAll("_", " ")})`
        : unmerged
          ? "unmerged work, which is kept"
          : `been ${ending?.status}`;
      return { text: task.isDismissed ? `Dismissed. It had ${how}.` : startOfReport(task) };
    }
  }
}

function suspicionOf(task: TaskState): string {
  const { proof, findings = [] } = task.verification ?? {};
  // Under `may_change_tests`, the findings about tests are not why it is held.
  const finding = task.spec.options.may_change_tests
    ? findings.find(({ kind }) => kind === "check_changed" || kind === "wrong_copy")
    : findings[0];
  if (proof === "suspect" && finding) return finding.detail;
  return suspectsIn(task).includes(task.spec.conversation)
    ? "an earlier check found its pass suspect, and only the same check can clear that"
    : "it builds on work whose pass is suspect";
}

/** With `branch`, the row speaks for that, and `held` is what any of its landings held. */
export function ofLanding(task: TaskState, view: Row, branch?: Branch, held = task.held ?? []): Reason {
  const { ending, warnings, held: own = [] } = task;
  const count = branch?.now ? branch.conversationsAt("branch").length : (task.landed?.length ?? 0);
  const names = held.map(({ name, task_id }) => name ?? task_id);
  const holds = names.length > 0 ? `; held ${someOf(names, 5)}` : "";
  if (!isOver(task)) {
    const { text, next } = ofTask(task, view);
    const soFar = branch && count + names.length > 0 && `${count} on ${branch.name} so far${holds}`;
    return { text: [soFar, text].filter(Boolean).join("; "), next };
  }

  const { passed, still_failing } = (branch ? branch.checkedBy : task)?.verification ?? {};
  const { flaky, flaky_tests } = task.verification ?? {};
  const checked =
    passed && count > 0 ? (still_failing ? ", with no new failure" : ", which passed together") : "";
  const { news = [], next = [] } = branch ? branchNews(branch) : {};
  const isFailure = view.state === "failed" || view.state === "partial";
  const isCause = isFailure && own.length === 0 && ending?.status !== "completed";
  // Whether the commits are still unsigned is among the news.
  const warned = warnings.find(({ code }) => code !== "key_locked");
  const problem = isCause ? (ending?.error ?? { cause: `It was ${ending?.status}.` }) : warned;
  // Once the user has merged the branch, the last landing's own count would be only a part.
  const all = branch?.isAhead ? count : count + (branch?.conversationsAt("base").length ?? 0);
  const lead =
    branch && (branch.isAhead || all > count)
      ? `Landed ${plural(all, "task")} on ${branch.name}`
      : landingSummary(task);
  const text = [
    isCause && view.state === "failed" && count === 0 ? "Nothing landed." : `${lead}${checked}${holds}.`,
    ...news,
    still_failing && `Still failing: ${someOf(still_failing, 3)}.`,
    flaky && `Flaky: ${flaky_tests ? someOf(flaky_tests, 3) : "the check"} failed once, and then passed.`,
    problem && factText(problem),
  ];
  // Such as for work that passed while the branch was checked out.
  const again = isCause && ending?.error?.next?.some((action) => action.do === "land");
  const { tasks, branch: aimedAt } = task.spec.landing ?? {};
  const ifFailed: Action[] =
    ending?.status === "interrupted"
      ? [{ do: "resume" }]
      : again
        ? [{ do: "land", tasks, branch: aimedAt }]
        : next.length > 0
          ? next
          : [{ do: "show" }];
  return { text: text.filter(Boolean).join(" "), next: isFailure ? ifFailed : next };
}
