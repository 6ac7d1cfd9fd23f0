import { clip, someOf } from "../../system/text.js";
import { log, warning, type Message, type TaskEvent, type TaskSpec } from "../events.js";
import { GIVE_UP } from "../give-up.js";
import type { Invocation } from "../ports.js";
import { checkOf, directoryOf, globBase, type TaskState } from "../state.js";
import { ownSteps } from "../steps.js";
import type { Run } from "./run.js";

// What the subagent is told, and in which session.

export type AgentMessage = Pick<Invocation, "session" | "parts">;

type Context = Pick<Run, "task" | "history">;

// A long result would crowd out the work that it is meant to inform.
const RESULT_LENGTH = 30_000;
// The first task of a lost conversation, and its last ones.
const MAX_RETOLD = 10;

/** The task's prompt, after whatever its conversation has not been told yet. */
export function firstMessage(context: Context): AgentMessage {
  const { history, task } = context;
  if (task.state.session)
    return nextMessage(task.state, `${whyPaused(task.state)}. Continue where you left off.`);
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

function whyPaused({ lastPause }: TaskState): string {
  if (lastPause?.isDailyBudget) return "You were paused, and the commands that you were running were ended";
  return lastPause?.isOutage ? "The API was not available" : "The usage limit has reset";
}

/** Goes on in the task's own session. */
export const nextMessage = ({ session = "", sessionCostUsd }: TaskState, text: string): AgentMessage => ({
  session: { id: session, costUsd: sessionCostUsd },
  parts: [text],
});

/**
 * For a session that the CLI no longer has: it was killed before it had saved it, or has removed it with age.
 * A new one is told the conversation's instructions and reports. `unsent` is what the old one was to hear.
 */
export function messageForLostSession(
  context: Context,
  unsent: AgentMessage,
): AgentMessage & { note: TaskEvent } {
  const { history, task } = context;
  const earlier = history.earlier(task.state.spec).filter(({ usesModel }) => usesModel);
  const told = earlier.length > MAX_RETOLD ? earlier.toSpliced(1, earlier.length - MAX_RETOLD) : earlier;
  const parts = ownParts(context, told);
  const text = "The CLI no longer had this conversation, so a new one was told its instructions and reports.";
  return {
    parts: task.state.session ? [...parts, ...unsent.parts] : parts,
    note: told.some(({ id }) => history.state(id).isFinished)
      ? warning({ code: "session_lost", cause: text })
      : log(text),
  };
}

/** The results of the tasks in `after` come first, since earlier prompts may refer to them. */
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

/** Repeats the prompt of an earlier task that never reached the session, so that the follow-up makes sense. */
function recap(context: Context, id: string): string[] {
  const { spec, inbox, costUsd, text } = context.history.state(id);
  const prompt = context.history.prompt(id);
  const after = spec.options.after?.filter(
    (other) => !context.task.state.spec.options.after?.includes(other),
  );
  return [
    ...resultsOfOthers(context, { ...spec, options: { after } }),
    costUsd
      ? `An earlier instruction, which you worked on in a session that is lost. Your files hold that work. It stands, except where what follows changes it:\n${prompt}\n\nYour last words on it:\n${clip(text ?? "(none)", RESULT_LENGTH)}`
      : `An earlier instruction that did not reach you. It stands, except where what follows changes it:\n${prompt}`,
    ...missedSteering(inbox),
  ];
}

const resultsOfOthers = ({ history, task }: Context, spec: TaskSpec): string[] =>
  history.dependencies(spec).map(({ label, isUnmerged, state: { worktree }, author }) => {
    const { text, earlierTexts, structuredOutput, filesChanged } = author;
    const steps = worktree ? ownSteps(worktree, author.spec.conversation) : [];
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
      isElsewhere && `Those changes are not in your directory, but at the git ref ${worktree.branch}.`,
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

export const HONEST_WAY_OUT = `If the work cannot be done honestly, stop and begin your last message with "${GIVE_UP}" and the reason. That is a good outcome; a faked pass is not.`;

/** What the subagent is told first, so that it does not learn the rules by failing. */
export function rulesFor({ task: { state }, history }: Context): string {
  const others = history
    .othersInPlan(state.spec)
    .map(({ name, summary }) => `- ${name ? `${name}: ` : ""}${summary}`);
  const { protect, may_change_tests } = state.spec.options;
  const excused = state.precheck?.excused;
  const [folder, check, base] = [directoryOf(state), checkOf(state), globBase(state.spec, "protect")];
  return [
    `You work unattended, for an orchestrator, in ${folder}.`,
    folder !== state.spec.directory &&
      `That is your own copy of ${state.spec.directory}: where the task names a path there, use the same path in your copy. Leave your work in its files, and check out no other commit or branch.`,
    state.spec.aim &&
      "Your work becomes one commit on a branch, with the words of your own commits. So commit it, with a message in the style of the project's history (`git log`), and heed its hooks. Delete your scratch files, logs and backups first. Do not push.",
    check &&
      `When you end, your work is checked with ${check.length > 1 ? "these commands" : "this command"}, which must pass: ${clip(check.join("\n"), 2000)}\nDo not weaken, skip or special-case tests, or change the check, to make it pass.`,
    check &&
      may_change_tests &&
      "The task is meant to change behaviour, so update or remove the tests that expect the old behaviour.",
    excused &&
      `These tests fail already and may go on failing, so leave them alone unless the task is about them: ${clip(excused.join("; "), 2000)}`,
    others.length > 0 &&
      `Other subagents do these tasks of the same plan. Leave those to them, and stay out of their way:\n${clip(others.join("\n"), 4000)}`,
    protect?.length &&
      `These files${base === "." ? "" : `, seen from ${base},`} must end as they began: ${clip(protect.join(", "), 2000)}`,
    state.permission === "sandboxed" &&
      "You are in a sandbox: you can write only in your folder and $TMPDIR, and reach only a few hosts. Each command has a network of its own, so start a server and its client in the same one. Do not try to get round a denial: say in your report what you lacked.",
    state.permission === "sandboxed" &&
      state.spec.options.isolation !== "worktree" &&
      "Git's own folder is the user's, and read-only unless they have opened it: leave your work uncommitted.",
    "If you need ports, take $CLAUDE_ORCHESTRATOR_PORT and the nine after it.",
    "Nobody will wake you later, and whatever you leave running is ended. Your last message is your report, so make it whole.",
    "In it, begin a line with CAVEAT: for each thing that a reviewer must know, such as a breaking change or a part left undone. If there is none, write no such line.",
    HONEST_WAY_OUT,
  ]
    .filter(Boolean)
    .join("\n");
}
