// The answers about a task that several tools share. Each is a choice of the task view's fields, in words for the agent.
import * as z from "zod";
import { ERROR_CODES } from "../system/fact.js";
import { STATUSES } from "../task/status.js";
import type { TaskView } from "./task-view.js";
import { errorOf, inWords, sentence } from "./words.js";

export const text = z.string();
export const texts = z.array(text);
export const count = z.number();
export const flag = z.literal(true);
/** Fields without a value are left out. */
export const optional = <Shape extends z.ZodRawShape>(
  shape: Shape,
): { [Name in keyof Shape]: z.ZodOptional<Shape[Name]> } => z.object(shape).partial().shape;

export const paging = optional({ next_offset: count });
export const unpriced = flag.describe("some of what it spent may be missing from `cost_usd`");
export const allowance = z
  .array(z.object({ limit: text, left_percent: count, resets_at: text.optional() }))
  .describe("what is left of a subscription's limits, as the CLI last said");
export const caveats = texts.describe("what the subagent says that a reviewer must know");
export const defaults = z.record(text, z.unknown()).describe("the options that the project file supplied");

const question = z.object({
  question: text,
  ...optional({
    multiSelect: z.boolean(),
    options: z.array(z.object({ label: text, description: text.optional() })),
  }),
});
const request = z.union([
  z.object({ id: text, type: z.literal("permission"), tool: text, input: z.unknown() }),
  z.object({ id: text, type: z.literal("question"), questions: z.array(question) }),
]);
const error = z.object({ code: z.enum(ERROR_CODES), message: text });
const goal = z.object({ condition: text, verdict: text, reason: text.optional() });

const verification = z.object({
  passed: z.boolean(),
  attempts: count,
  output: text.describe("the failing parts first"),
  ...optional({
    exit_code: count,
    log: text.describe("the file with the whole output"),
    cause: text.describe("why it failed, in one line"),
    failing: texts.describe("the tests that fail; like the other lists, at most 20"),
    still_failing: texts.describe("those that were excused, since they fail without the work too"),
    flaky: flag.describe("it failed, then passed with nothing changed"),
    flaky_tests: texts,
    stale: flag.describe("the files changed after it"),
    before: text.describe("with `prove` or in a plan: `passed` or `failed` on the starting files"),
    proof: text.describe("`proved`, `unproved` or `suspect`"),
    proved_by: texts.describe("the tests that pass with its code and fail without it"),
    findings: z.array(z.object({ kind: text, detail: text, ...optional({ files: texts, tests: texts }) })),
  }),
});

export const brief = z.object({ task_id: text, status: z.enum(STATUSES) });

export const started = brief.extend(
  optional({
    pid: count.describe("once the CLI runs"),
    activity: text.describe("while it is queued"),
    resumed_from: text.describe("for a follow-up: the conversation's newest task"),
    error,
    warnings: texts,
    defaults,
  }),
);

export const status = brief.extend({
  kind: text,
  summary: text,
  ...optional({
    name: text,
    working_directory: text,
    activity: text,
    error,
    request,
    resume_at: text,
    session_id: text,
    goal,
    warnings: texts,
    pid: count,
    branch: text,
    permission: text.describe("unless `full`"),
    elapsed_ms: count,
    idle_ms: count,
    cost_usd: count.describe("so far"),
    unpriced,
    billing: text.describe("`subscription`, `overage`, `api_key` or `provider`"),
    allowance,
    resumed_from: text,
    continued_by: text,
  }),
});

const unfinished = brief.extend(
  optional({
    result: text.describe("before the end, only while a background command is all that is left"),
    name: text,
    request,
    activity: text,
    resume_at: text,
  }),
);

/** The most important fields come first, since the last ones are the first to go when room is short. */
export const result = unfinished.extend({
  ...optional({
    error,
    caveats,
    branch: text.describe("of a landing, as are the next two"),
    landed: z.array(z.object({ task_id: text, ...optional({ name: text, commit: text }) })),
    held: z.array(z.object({ task_id: text, name: text.optional(), reason: text, detail: text })),
    note: text,
    unmerged: flag,
    cost_usd: count,
    unpriced,
    goal,
    verification,
    warnings: texts,
    earlier_results: texts.describe("what earlier turns ended with, oldest first; the report may be here"),
    undelivered: texts.describe("steering that a failure or a stop kept from the model"),
    duration_ms: count.describe("as the CLI counts it"),
    time: z
      .object({
        waiting_ms: count,
        preparing_ms: count.describe("the worktree and `setup`"),
        model_ms: count,
        checks_ms: count,
      })
      .describe("from dispatch to end; not in a wait for several"),
    num_turns: count,
    session_id: text,
    files_changed: texts,
    permission_denials: z.array(z.object({ tool: text, input: text, fix: text.optional() })),
    structured_output: z.unknown(),
  }),
  ...paging,
});

export const listed = brief.extend({
  kind: text,
  summary: text,
  created_at: text,
  ...optional({
    name: text,
    cost_usd: count,
    unpriced,
    error_code: text,
    resumed_from: text,
    unmerged: flag,
    project: text.describe("with `all_projects`"),
  }),
});

export type TaskResult = z.infer<typeof result>;

/** Of a task whose record is gone or damaged, little is known. */
export type SomeOfTask = Pick<TaskView, "task_id" | "status"> & Partial<TaskView>;

/** The fields of the view that the answer has. */
export function answerOf<Answer extends z.ZodObject>(answer: Answer, view: SomeOfTask): z.infer<Answer> {
  const { activity, next, error, held } = view;
  const fields: Record<string, unknown> = {
    ...inWords(view),
    activity: activity && next ? sentence({ cause: activity, next }) : activity,
    error: error && errorOf(error),
    held: held?.map(({ task_id, name, code, ...fact }) => ({
      task_id,
      name,
      reason: code,
      detail: sentence(fact),
    })),
  };
  const names = Object.keys(answer.shape).filter((name) => fields[name] !== undefined);
  return Object.fromEntries(names.map((name) => [name, fields[name]])) as z.infer<Answer>;
}

/** A follow-up does not repeat the project's defaults, and one that runs has nothing to say yet. */
export const startOf = (view: TaskView): z.infer<typeof started> =>
  answerOf(started, {
    ...view,
    activity: view.status === "queued" || view.status === "blocked" ? view.activity : undefined,
    defaults: view.conversation === view.task_id && view.kind !== "landing" ? view.defaults : undefined,
  });

/** Without its text, which is paged. */
export const resultOf = (view: SomeOfTask): TaskResult =>
  answerOf(view.times?.endedAt === undefined && !view.error ? unfinished : result, {
    ...view,
    result: undefined,
    branch: view.kind === "landing" ? view.branch : undefined,
  });
