import type { Invocation } from "../claude/agent.js";
import type { Message, TaskSpec } from "../task/events.js";
import type { TaskState } from "../task/state.js";
import { clip } from "../task/text.js";
import { someOf } from "../task/wording.js";
import type { Run } from "./run.js";

// What the subagent is told, and in which session.

export type AgentMessage = Pick<Invocation, "session" | "parts">;

type Context = Pick<Run, "task" | "history">;

// A long result would crowd out the work that it is meant to inform.
const RESULT_LENGTH = 30_000;

/** The task's prompt, after whatever its conversation has not been told yet. */
export function firstMessage(context: Context): AgentMessage {
  const { history, task } = context;
  if (task.state.session)
    return nextMessage(
      task.state,
      `${task.state.outages > 0 ? "The API was not available" : "The usage limit has reset"}. Continue where you left off.`,
    );
  const earlier = history.earlier(task.state.spec).filter(({ usesModel }) => usesModel);
  const lastIndex = earlier.findLastIndex(({ session }) => session);
  const last = earlier[lastIndex];
  const costUsd = earlier.findLast(({ sessionCostUsd }) => sessionCostUsd !== undefined)?.sessionCostUsd;
  return {
    session: last?.session === undefined ? undefined : { id: last.session, costUsd },
    parts: [
      ...missedSteering(last ? history.state(last.id).inbox : []),
      ...ownParts(context, earlier.slice(lastIndex + 1)),
    ],
  };
}

/** Goes on in the task's own session. */
export const nextMessage = ({ session = "", sessionCostUsd }: TaskState, text: string): AgentMessage => ({
  session: { id: session, costUsd: sessionCostUsd },
  parts: [text],
});

/** For a session that was ended before the CLI had saved it. One that had done paid work cannot be made up for. */
export function messageForLostSession(context: Context): AgentMessage | undefined {
  const { spec, costUsd } = context.task.state;
  const earlier = context.history.earlier(spec).filter(({ usesModel }) => usesModel);
  if (costUsd || earlier.some(({ hasCost }) => hasCost)) return undefined;
  return { parts: ownParts(context, earlier) };
}

/** The results that it waited for come first, since the prompts that were not heard may speak of them. */
function ownParts(context: Context, unheard: { id: string }[]): string[] {
  const { id, state } = context.task;
  const { conflicts, undecided = {} } = state.worktree ?? {};
  return [
    ...resultsOfOthers(context, state.spec),
    ...unheard.flatMap((earlier) => recap(context, earlier.id)),
    ...(conflicts ? [conflictNote(conflicts, Object.keys(undecided))] : []),
    context.history.prompt(id),
  ];
}

const missedSteering = (inbox: Message[]): string[] =>
  inbox.map(({ text }) => `An earlier message that did not reach you:\n${text}`);

/** A task that never reached the model: without its prompt, a follow-up to it would make no sense. */
function recap(context: Context, id: string): string[] {
  const { spec, inbox } = context.history.state(id);
  const after = spec.options.after?.filter(
    (other) => !context.task.state.spec.options.after?.includes(other),
  );
  return [
    ...resultsOfOthers(context, { ...spec, options: { after } }),
    `An earlier instruction that did not reach you. It stands, except where what follows changes it:\n${context.history.prompt(id)}`,
    ...missedSteering(inbox),
  ];
}

const resultsOfOthers = ({ history, task }: Context, spec: TaskSpec): string[] =>
  history.dependencies(spec).map(({ label, isUnmerged, state: { worktree }, author }) => {
    const { text, earlierTexts, structuredOutput, filesChanged } = author;
    const steps =
      worktree?.steps.filter(({ conversation }) => conversation === author.spec.conversation) ?? [];
    const range = steps[0] && `${steps[0].parent ?? `${steps[0].id}^`} ${steps.at(-1)?.id}`;
    const isElsewhere =
      isUnmerged && worktree && (worktree.root !== task.state.worktree?.root || spec.id !== task.id);
    return [
      `This task follows task ${label}, which completed. Its result:`,
      clip(text ?? "(no text)", RESULT_LENGTH),
      earlierTexts.length > 0 &&
        `Before that it had reported:\n${clip(earlierTexts.join("\n\n"), RESULT_LENGTH)}`,
      structuredOutput !== undefined &&
        `Its structured output: ${clip(JSON.stringify(structuredOutput), RESULT_LENGTH)}`,
      filesChanged?.length && `It changed: ${someOf(filesChanged, 50)}`,
      range && `Its work lies between these commits: git diff ${range}`,
      isElsewhere && `Those changes are not in your directory, but on the git branch ${worktree.branch}.`,
    ]
      .filter(Boolean)
      .join("\n");
  });

const conflictNote = (conflicts: string[], undecided: string[]): string =>
  `Your directory now holds the project's current files merged with unmerged work, and these files conflict (paths from the repository's root): ${someOf(conflicts, 200)}. ` +
  "Resolve each so that the intent of both sides is kept, and remove every conflict marker; the first side of a marker is what was there already." +
  (undecided.length === 0
    ? ""
    : ` These have no markers, because they are binary or were deleted or renamed on one side: ${someOf(undecided, 200)}. \`git log --full-history -- FILE\` shows their versions. ` +
      "Choose for each: write the version that should stay, delete the file, or `touch` it to keep it as it is.");
