import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { concat, concatMap, defer, EMPTY, filter, of, type Observable } from "rxjs";
import { replaceWhole } from "../system/disk.js";
import { Refusal } from "../system/failure.js";
import type { Environment } from "../system/process/environment.js";
import type { Sandbox } from "../system/sandbox/policy.js";
import { deferAsync } from "../system/streams.js";
import type { TaskEvent } from "../task/events.js";
import type { ReadonlyTask } from "../task/live-task.js";
import type { AgentEnd, AgentEvent, Invocation } from "../task/ports.js";
import { budgetLeft, directoryOf, isHalted, turnsLeft } from "../task/state.js";
import type { Outgoing } from "./exchange.js";
import { goalCommand, isGoalActive, judgementOf, readGoalNotes } from "./goal.js";
import { asPlainText } from "./input-lines.js";
import { RENEW_FLAG, type Launch } from "./launch.js";
import type { Outcome } from "./outcome.js";
import { allInstructions, parentInstructions } from "./parent-instructions.js";
import { runClaude, type ProcessControls } from "./run-claude.js";
import { withCliFiles } from "./sandboxed.js";

export interface AgentContext extends Pick<ProcessControls, "marker" | "silenceLimits" | "onOutput"> {
  task: ReadonlyTask;
  env: Environment;
  systemPromptFile: string;
  sandbox?: Sandbox;
}

/** One CLI process. An invocation takes a second one only for an older CLI, or for steering that came late. */
interface Attempt extends Pick<
  Launch,
  "session" | "resume" | "sessionCostUsd" | "goal" | "renewSystemPrompt"
> {
  /** Only the last part can be a command of the CLI. */
  parts: string[];
  rules: string;
  /** How many goal notes the transcript held before the invocation. */
  goalNotesBefore: number;
  ready$: Observable<never>;
}

export const invokeClaude = (
  context: AgentContext,
  { session, parts, goal, rules, changesSystemPrompt, ready$ }: Invocation,
): Observable<AgentEvent> =>
  deferAsync(async () => {
    const notes = session && goal !== undefined ? await readGoalNotes(context.env, session.id) : undefined;
    const command = goal === undefined || isGoalActive(notes) ? undefined : goalCommand(goal);
    return runAttempt(context, {
      session: session?.id ?? randomUUID(),
      resume: session !== undefined,
      sessionCostUsd: session?.costUsd,
      goal,
      rules,
      renewSystemPrompt: session && changesSystemPrompt,
      parts: command === undefined || parts.at(-1) === command ? parts : [...parts, command],
      goalNotesBefore: notes?.count ?? 0,
      ready$,
    });
  });

function runAttempt(context: AgentContext, attempt: Attempt): Observable<AgentEvent> {
  const { task } = context;
  if (isHalted(task.state)) return EMPTY;
  const process$ = runClaude(launchOf(context, attempt), {
    ...context,
    outgoing$: concat(attempt.ready$, outgoing(task, attempt.parts)),
    halt$: task.halt$,
  });
  return concat(
    task.state.listening ? EMPTY : of<TaskEvent>({ type: "listening", open: true }),
    process$.pipe(
      concatMap((event) => (event.type === "outcome" ? afterExit(context, attempt, event) : [event])),
    ),
  );
}

function launchOf(context: AgentContext, attempt: Attempt): Launch {
  const { task, env, systemPromptFile } = context;
  const { state } = task;
  const { options, cli, project } = state.spec;
  const directory = directoryOf(state);
  const budget = budgetLeft(state);
  const sandbox = context.sandbox && withCliFiles(context.sandbox, cli, directory, attempt.session);
  if (!existsSync(directory))
    throw new Refusal(
      "invalid_argument",
      `The working directory ${directory} no longer exists. Restore it, or dispatch a new task elsewhere.`,
    );
  if (budget !== undefined && budget <= 0)
    throw new Refusal("budget", "It used up its budget (max_budget_usd) before it finished.");
  const instructions = sandbox
    ? allInstructions(sandbox, directory, state.worktree)
    : state.worktree && parentInstructions(state.worktree, env);
  const systemPrompt = [...(instructions ?? []), attempt.rules, options.system_prompt]
    .filter(Boolean)
    .join("\n\n");
  const turns = turnsLeft(state);
  replaceWhole(systemPromptFile, systemPrompt, { sync: false });
  return {
    ...attempt,
    cli,
    directory,
    settingsDirectories: [
      project,
      state.spec.directory,
      ...(state.worktree ? [state.worktree.path, state.worktree.root] : []),
    ],
    env,
    permission: state.permission,
    allowedTools: options.allowed_tools,
    options: {
      ...options,
      // A resumed CLI subtracts its earlier total in binary fractions, and would fall just short of a round sum.
      max_budget_usd: budget && attempt.resume ? budget * (1 - 1e-9) : budget,
      // A start that a usage limit rejected counts as a turn, and must not cost the task its last one.
      max_turns: turns === undefined ? undefined : Math.max(1, turns),
    },
    ownFolder: state.worktree,
    sandbox,
    systemPromptFile,
  };
}

/** The opening, with the steering that has come so far; then steering and answers as they come. */
const outgoing = (task: ReadonlyTask, parts: string[]): Observable<Outgoing> =>
  defer(() => {
    if (isHalted(task.state)) return EMPTY;
    const carries = task.state.inbox;
    const steering = carries.map(({ text }) => asPlainText(text));
    const commandAt = parts.at(-1)?.startsWith("/") ? parts.length - 1 : parts.length;
    return concat(
      of<Outgoing>({
        type: "opening",
        id: randomUUID(),
        parts: parts.toSpliced(commandAt, 0, ...steering),
        carries,
      }),
      task.event$.pipe(filter((event) => event.type === "steered" || event.type === "answered")),
    );
  });

function afterExit(context: AgentContext, attempt: Attempt, outcome: Outcome): Observable<AgentEvent> {
  const { state } = context.task;
  const { session, sessionCostUsd, inbox } = state;
  const { failure, usageLimit, isOutage } = outcome;
  if (isHalted(state)) return EMPTY;
  // A CLI that lacks the flag takes a changed system prompt without it.
  if (outcome.unknownFlag === RENEW_FLAG && attempt.renewSystemPrompt)
    return runAttempt(context, { ...attempt, renewSystemPrompt: false });
  // Steering that arrived as the process was ending starts another process.
  if (
    !usageLimit &&
    inbox.length > 0 &&
    session &&
    (!failure || failure.code === "gave_up" || outcome.aborted)
  )
    return runAttempt(context, { ...attempt, session, resume: true, sessionCostUsd, parts: [] });
  if (failure) return of({ type: "agent_end", failure, usageLimit, isOutage });

  const end = async (): Promise<AgentEnd> => {
    if (attempt.goal === undefined) return { type: "agent_end" };
    const notes = await readGoalNotes(context.env, session ?? attempt.session);
    return {
      type: "agent_end",
      judgement: judgementOf(notes, attempt.goalNotesBefore, outcome.goalAbandoned),
    };
  };
  return concat(of<TaskEvent>({ type: "listening", open: false }), defer(end));
}
