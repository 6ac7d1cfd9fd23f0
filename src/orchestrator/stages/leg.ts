import { randomUUID } from "node:crypto";
import { goalCommand, isGoalActive, readGoalNotes } from "../../claude/goal.js";
import type { Message } from "../../task/events.js";
import type { TaskState } from "../../task/state.js";
import { clip, someOf } from "../../task/text.js";
import { fulfilmentOf, labelOf } from "../dependencies.js";
import { predecessors, type Run } from "./stage.js";

/** One CLI process of a task. A task has more than one after a failed `verify` or a usage limit. */
export interface Leg {
  session: string;
  resume: boolean;
  sessionCostUsd?: number;
  /** The first message. Only its last part can be a command of the CLI. */
  parts: string[];
  /** Set when this leg must end with a verdict: how many goal notes the transcript held before it. */
  goalNotesBefore?: number;
  /** For a CLI that lacks the flag: it takes a changed system prompt without one. */
  withoutRenewFlag?: boolean;
}

// A long result would crowd out the work that it is meant to inform.
const RESULT_LENGTH = 30_000;

export async function firstLeg(run: Run): Promise<Leg> {
  const { state } = run.task;
  if (state.session)
    return withGoal(run, nextLeg(state, ["The usage limit has reset. Continue where you left off."]));

  const unsent: TaskState[] = [];
  let [last, sessionCostUsd]: [TaskState?, number?] = [];
  for (const earlier of predecessors(run)) {
    if (!last && !earlier.session) unsent.unshift(earlier);
    else last ??= earlier;
    sessionCostUsd = earlier.sessionCostUsd;
    if (sessionCostUsd !== undefined) break;
  }
  const parts = [
    ...missedBy(last?.inbox ?? []),
    ...unsent.flatMap((earlier) => recap(run, earlier)),
    ...ownParts(run),
  ];
  if (!last?.session) return withGoal(run, { session: randomUUID(), resume: false, parts });
  return withGoal(run, { session: last.session, resume: true, sessionCostUsd, parts });
}

/** Goes on in the task's own session. */
export const nextLeg = ({ session = "", sessionCostUsd }: TaskState, parts: string[]): Leg => ({
  session,
  resume: true,
  sessionCostUsd,
  parts,
});

export const changesSystemPrompt = (run: Run): boolean =>
  [...predecessors(run)].some(
    ({ spec }) => spec.options.system_prompt !== run.task.state.spec.options.system_prompt,
  );

/** For a session that was ended before the CLI had saved it. One that had done paid work cannot be made up for. */
export async function legFromScratch(run: Run): Promise<Leg | undefined> {
  const earlier = [...predecessors(run)].reverse();
  if ([...earlier, run.task.state].some(({ costUsd }) => costUsd)) return undefined;
  // A new id, since the CLI may have claimed the old one with a transcript that holds no message.
  return withGoal(run, {
    session: randomUUID(),
    resume: false,
    parts: [...earlier.flatMap((state) => recap(run, state)), ...ownParts(run)],
  });
}

async function withGoal({ task: { state }, env }: Run, leg: Leg): Promise<Leg> {
  const { goal } = state.spec;
  if (goal === undefined || state.judgement?.verdict !== "pending") return leg;
  const notes = leg.resume ? await readGoalNotes(env, leg.session) : undefined;
  const command = goalCommand(goal);
  const needsCommand = !isGoalActive(notes) && leg.parts.at(-1) !== command;
  return {
    ...leg,
    goalNotesBefore: notes?.count ?? 0,
    parts: needsCommand ? [...leg.parts, command] : leg.parts,
  };
}

function ownParts(run: Run): string[] {
  const { id, state } = run.task;
  const conflicts = state.worktree?.conflicts;
  return [
    ...resultsOfOthers(run, state),
    ...(conflicts ? [conflictNote(conflicts)] : []),
    run.core.store.prompt(id),
  ];
}

const missedBy = (inbox: Message[]): string[] =>
  inbox.map(({ text }) => `An earlier message that did not reach you:\n${text}`);

/** A task that never reached the model: without its prompt, a follow-up to it would make no sense. */
const recap = (run: Run, earlier: TaskState): string[] => [
  ...resultsOfOthers(run, earlier),
  `An earlier instruction that did not reach you. It stands, except where what follows changes it:\n${run.core.store.prompt(earlier.spec.id)}`,
  ...missedBy(earlier.inbox),
];

function resultsOfOthers({ core: { store }, task }: Run, { spec }: TaskState): string[] {
  return (spec.options.after ?? []).flatMap((id) => {
    const done = fulfilmentOf(store, id);
    if (!done) return [];
    const { text, structuredOutput, filesChanged, worktree } = store.state(done.id);
    const isElsewhere =
      done.unmerged && worktree && (worktree.root !== task.state.worktree?.root || spec !== task.state.spec);
    return [
      `This task follows task ${labelOf(store.row(id))}, which completed. Its result:`,
      clip(text ?? "(no text)", RESULT_LENGTH),
      structuredOutput !== undefined &&
        `Its structured output: ${clip(JSON.stringify(structuredOutput), RESULT_LENGTH)}`,
      filesChanged?.length && `It changed: ${someOf(filesChanged, 50)}`,
      isElsewhere && `Those changes are not in your directory, but on the git branch ${worktree.branch}.`,
    ]
      .filter(Boolean)
      .join("\n");
  });
}

const conflictNote = (conflicts: string[]): string =>
  `Your directory now holds the project's current files merged with unmerged work, and these files conflict (paths from the repository's root): ${someOf(conflicts, 200)}. ` +
  "Resolve each so that the intent of both sides is kept, and remove every conflict marker; the first side of a marker is what was there already. " +
  "A file without markers is binary, or was deleted or renamed on one side: `git log --all -- FILE` shows its versions.";
