// Facts in words for the agent: the cause, and then the calls to make.
import { factText, joinActions, type Action, type Fact, type Failure } from "../system/fact.js";
import { clip, someOf } from "../system/text.js";
import type { ConversationView } from "./conversation-view.js";

const TOOL_FOR = {
  continue: "send_instruction",
  verify: "verify_task",
  diff: "get_task_diff",
  show: "get_task_result",
  status: "get_task_status",
  answer: "answer_task",
  merge: "merge_task",
  undo: "undo_merge",
  land: "land_tasks",
  wait: "wait_for_tasks",
  stop: "stop_task",
  discard: "stop_task",
  list: "list_tasks",
  report: "get_report",
  dispatch: "dispatch_task",
};
const MAX_MESSAGE_LENGTH = 3500;

function callFor(action: Action): string {
  const { task, tasks, branch, accept, option, exclude, fixes } = action;
  if (action.do === "push") return action.command ?? "";
  if (action.do === "resume") return "`claude-orchestrator resume` in a terminal";
  const args = [
    task && (action.do === "wait" ? `task_ids ["${task}"]` : `task_id "${task}"`),
    tasks && `task_ids ${JSON.stringify(tasks)}`,
    branch && `branch ${JSON.stringify(branch)}`,
    option && `another ${option}`,
    accept && `accept ["${accept}"]`,
    exclude && "those files in exclude",
    fixes && (action.do === "land" ? 'on_failure "fix"' : 'on_conflict "resolve"'),
    action.do === "discard" && "cleanup and force",
  ].filter(Boolean);
  return TOOL_FOR[action.do] + (args.length > 0 ? ` with ${args.join(", ")}` : "");
}

const callsFor = (actions: Action[] = []): string | undefined => joinActions(actions, callFor);

export function sentence(fact: Pick<Fact, "cause" | "quote" | "next">): string {
  const calls = callsFor(fact.next);
  const text = clip(factText(fact), MAX_MESSAGE_LENGTH);
  // A full stop would become part of a shell line.
  const stop = fact.next?.at(-1)?.command ? "" : ".";
  return calls ? `${text}${fact.quote ? "\n" : /[.!?]$/.test(text) ? " " : ". "}Next: ${calls}${stop}` : text;
}

export const errorOf = (failure: Failure): { code: Failure["code"]; message: string } => ({
  code: failure.code,
  message: sentence(failure),
});

/** An answer's data with its warnings and its note as text. */
export const inWords = <T extends { warnings?: Fact[]; note?: Fact }>(
  data: T,
): Omit<T, "warnings" | "note"> & { warnings?: string[]; note?: string } => ({
  ...data,
  warnings: data.warnings?.length ? data.warnings.map(sentence) : undefined,
  note: data.note && sentence(data.note),
});

type ReportRow = Omit<
  ConversationView,
  "why" | "next" | "project" | "conversation" | "seq" | "status" | "tasks" | "offers"
> & {
  why?: string;
  next?: string;
  project?: string;
};

/** A conversation's row in the report, in a notice and under `--json`. */
export function reportRow(view: ConversationView, withProject = false): ReportRow {
  const { task_id, name, kind, state, cost_usd, unpriced, why, after, proof, branch, files, added, removed } =
    view;
  return {
    ...{ task_id, name, kind, state, cost_usd, unpriced },
    project: withProject ? view.project : undefined,
    why: why && (why.label ? `${why.label}: ${why.text}` : why.text),
    caveats: view.caveats,
    next: callsFor(view.next),
    ...{ after, proof, branch, base: view.base, behind: view.behind, checked: view.checked },
    ...{ files, added, removed },
  };
}

/** A report's first lines: the tests that still fail where work last landed. */
export function stillFailing(rows: ConversationView[]): string[] {
  const landings = rows.filter(({ redTests }) => redTests).toSorted((a, b) => a.seq - b.seq);
  const newest = new Map(landings.map((row) => [JSON.stringify([row.project, row.branch]), row]));
  return [...newest.values()].flatMap(({ branch, redTests = [] }) =>
    redTests.length > 0
      ? `${branch === undefined ? "Your files are" : `${branch} is`} not green. Still failing, as before this work: ${clip(someOf(redTests, 5), 500)}.`
      : [],
  );
}
