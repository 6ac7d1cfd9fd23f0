import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { concat, concatMap, defer, EMPTY, filter, type Observable, type ObservableInput, of } from "rxjs";
import type { Outgoing } from "../../claude/exchange.js";
import { judgementOf, readGoalNotes } from "../../claude/goal.js";
import { asPlainText } from "../../claude/input-lines.js";
import { type Launch, RENEW_FLAG } from "../../claude/launch.js";
import type { Outcome } from "../../claude/outcome.js";
import { runClaude } from "../../claude/run-claude.js";
import { replaceWhole } from "../../process/disk.js";
import { fail, log, type TaskEvent } from "../../task/events.js";
import { Refusal } from "../../task/failure.js";
import { addUsd } from "../../task/spend.js";
import { directoryOf, isHalted, type TaskState } from "../../task/state.js";
import { changesSystemPrompt, type Leg, legFromScratch, nextLeg } from "./leg.js";
import { later, type Run, type Stage, stage, stallMs } from "./stage.js";

/** Runs the CLI until the subagent is done. Its first message waits for `gate$` to complete. */
export const agent = (run: Run, leg: Leg, gate$: Observable<never> = EMPTY): Stage =>
  stage(run, "crashed", () => {
    const { core, task } = run;
    const process$ = runClaude(launchOf(run, leg), {
      marker: core.markerOf(task.id),
      outgoing$: concat(gate$, outgoing(run, leg)),
      halt$: task.halt$,
      silenceLimits: {
        stalled: stallMs(core),
        background: () => core.settings.lenient().background_seconds * 1000,
      },
      onOutput: () => (task.lastOutputAt = Date.now()),
    });
    return concat(
      task.state.listening ? EMPTY : of<TaskEvent>({ type: "listening", open: true }),
      process$.pipe(
        concatMap((event) =>
          event.type === "outcome" ? stage(run, "crashed", () => after(run, leg, event, gate$)) : [event],
        ),
      ),
    );
  });

export const budgetLeft = ({ spec, costUsd = 0 }: TaskState): number | undefined =>
  spec.options.max_budget_usd === undefined ? undefined : addUsd(spec.options.max_budget_usd, -costUsd);

function launchOf(run: Run, leg: Leg): Launch {
  const { state } = run.task;
  const { options, cli, goal, project } = state.spec;
  const directory = directoryOf(state);
  const budget = budgetLeft(state);
  if (!existsSync(directory))
    throw new Refusal(
      "invalid_argument",
      `The working directory ${directory} no longer exists. Restore it, or dispatch a new task elsewhere.`,
    );
  if (budget !== undefined && budget <= 0)
    throw new Refusal(
      "budget",
      "It used up max_budget_usd before it finished; send_instruction continues the conversation.",
    );

  const systemPromptFile = options.system_prompt
    ? run.core.store.journal.sidePath(run.task.id, "system-prompt.txt")
    : undefined;
  if (systemPromptFile) replaceWhole(systemPromptFile, options.system_prompt ?? "", { sync: false });
  return {
    cli,
    directory,
    settingsDirectories: [
      project,
      state.spec.directory,
      ...(state.worktree ? [state.worktree.path, state.worktree.root] : []),
    ],
    env: run.env,
    permission: state.permission,
    allowedTools: options.allowed_tools,
    options: { ...options, max_budget_usd: budget },
    session: leg.session,
    resume: leg.resume,
    sessionCostUsd: leg.sessionCostUsd,
    goal: leg.goalNotesBefore === undefined ? undefined : goal,
    systemPromptFile,
    renewSystemPrompt: leg.resume && !leg.withoutRenewFlag && changesSystemPrompt(run),
  };
}

/** The opening, with the steering that has come so far; then steering and answers as they come. */
const outgoing = ({ task }: Run, { parts }: Leg): Observable<Outgoing> =>
  defer(() => {
    if (isHalted(task.state)) return EMPTY;
    const carries = task.state.inbox;
    const steering = carries.map(({ text }) => asPlainText(text));
    const commandAt = parts.at(-1)?.startsWith("/") ? parts.length - 1 : parts.length;
    return concat(
      of<Outgoing>({
        type: "opening",
        opening: { id: randomUUID(), parts: parts.toSpliced(commandAt, 0, ...steering), carries },
      }),
      task.events$.pipe(filter((event) => event.type === "steered" || event.type === "answered")),
    );
  });

function after(run: Run, leg: Leg, outcome: Outcome, gate$: Observable<never>): ObservableInput<TaskEvent> {
  const { state } = run.task;
  const { failure } = outcome;
  if (outcome.unknownFlag === RENEW_FLAG && !leg.withoutRenewFlag)
    return agent(run, { ...leg, withoutRenewFlag: true }, gate$);
  if (outcome.usageLimit) return onUsageLimit(run, outcome.usageLimit.resetsAt);
  // Steering that raced the end of the process opens another.
  if (state.inbox.length > 0 && state.session && (!failure || outcome.aborted))
    return agent(run, { ...nextLeg(state, []), goalNotesBefore: leg.goalNotesBefore });
  if (!failure)
    return concat(
      [{ type: "listening", open: false } as const],
      later(() => judge(run, leg, outcome)),
    );

  const failed = fail(failure.code, failure.message);
  if (failure.code !== "session_not_found" || !leg.resume) return [failed];
  return later(async () => {
    const fresh = await legFromScratch(run);
    return fresh ? agent(run, fresh, gate$) : [failed];
  });
}

function onUsageLimit({ core, task }: Run, resetsAt: number | undefined): TaskEvent[] {
  const now = Date.now();
  if (!core.settings.lenient().wait_out_limits) {
    const when =
      resetsAt === undefined
        ? "The CLI did not say when it resets"
        : `It resets at ${new Date(resetsAt).toISOString()}`;
    return [
      fail(
        "rate_limited",
        `The subscription's usage limit is reached. ${when}; send_instruction then continues the conversation.`,
      ),
    ];
  }
  // A reset that is unknown or already past must not become a loop of rejected starts.
  const backOffMs = Math.min(2000 * 4 ** task.state.limitHits, 15 * 60_000);
  const resumeAt = resetsAt !== undefined && resetsAt > now ? resetsAt : now + backOffMs;
  return [
    log(`usage limit reached: going on at ${new Date(resumeAt).toISOString()}`),
    { type: "limited", resumeAt },
  ];
}

async function judge(
  { task, env }: Run,
  { goalNotesBefore, session }: Leg,
  { goalAbandoned }: Outcome,
): Promise<TaskEvent[]> {
  if (goalNotesBefore === undefined) return [];
  const judgement = judgementOf(
    await readGoalNotes(env, task.state.session ?? session),
    goalNotesBefore,
    goalAbandoned,
  );
  const { verdict, reason = "" } = judgement;
  const events: TaskEvent[] = [
    { type: "judged", judgement },
    log(`goal ${verdict.replace("_", " ")}: ${reason}`),
  ];
  if (verdict === "met" || verdict === "unknown") return events;
  const finding = verdict === "impossible" ? "was judged impossible" : "was not met";
  return [
    ...events,
    fail("goal_not_met", `The goal ${finding} (see goal.reason); send_instruction continues toward it.`),
  ];
}
