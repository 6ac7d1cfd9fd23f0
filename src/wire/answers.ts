import * as z from "zod";
import { ERROR_CODES } from "../task/failure.js";
import { REPORT_STATES, STATUSES } from "../task/status.js";

// Each tool's answer, once: the server's type, its clients' type and the reference page all come from here.

const text = z.string();
const texts = z.array(text);
const count = z.number();
const flag = z.literal(true);

/** Fields without a value are left out. */
const optional = <Shape extends z.ZodRawShape>(
  shape: Shape,
): { [Name in keyof Shape]: z.ZodOptional<Shape[Name]> } => z.object(shape).partial().shape;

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

const brief = z.object({ task_id: text, status: z.enum(STATUSES) });
const paging = optional({ next_offset: count });
const error = z.object({ code: z.enum(ERROR_CODES), message: text });

const unpriced = flag.describe("some of what it spent may be missing from `cost_usd`");
const allowance = z
  .array(z.object({ limit: text, left_percent: count, resets_at: text.optional() }))
  .describe("what is left of a subscription's limits, as the CLI last said");
const progress = optional({
  error,
  request,
  activity: text,
  resume_at: text,
  session_id: text,
  goal: z.object({ condition: text, verdict: text, reason: text.optional() }),
  warnings: texts,
});

const verification = z.object({
  passed: z.boolean(),
  attempts: count,
  output: text.describe("the failing parts first"),
  ...optional({
    exit_code: count,
    log: text.describe("the file with the whole output"),
    flaky: flag.describe("it failed, then passed with nothing changed"),
    stale: flag.describe("the files changed after it"),
    before: text.describe("with `prove`: `passed` or `failed` on the starting files"),
    proof: text.describe("`proved`, `unproved` or `suspect`"),
    findings: z.array(z.object({ kind: text, detail: text })),
  }),
});

const defaults = z.record(text, z.unknown()).describe("the options that the project file supplied");

const started = brief.extend(
  optional({
    pid: count.describe("once the CLI runs"),
    activity: text.describe("while it is queued"),
    resumed_from: text.describe("for a follow-up: the conversation's newest task"),
    error,
    warnings: texts,
    defaults,
  }),
);

const status = brief.extend({
  kind: text,
  summary: text,
  working_directory: text,
  ...progress,
  ...optional({
    name: text,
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
    logs: texts.describe("when asked for: the last 20 lines, or up to 200 after the cursor"),
    log_cursor: count,
    more_logs: flag.describe("while newer lines remain"),
  }),
});

const result = brief.extend({
  result: text.optional().describe("before the end, only while a background command is all that is left"),
  ...progress,
  ...optional({
    note: text,
    unmerged: flag,
    cost_usd: count,
    unpriced,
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
    name: text,
    branch: text.describe("of a landing, as are the next two"),
    landed: z.array(z.object({ task_id: text, ...optional({ name: text, commit: text }) })),
    held: z.array(z.object({ task_id: text, name: text.optional(), reason: text, detail: text })),
    earlier_results: texts.describe("what earlier turns ended with, oldest first; the report may be here"),
    verification,
    files_changed: texts,
    permission_denials: z.array(z.object({ tool: text, input: text, fix: text.optional() })),
    structured_output: z.unknown(),
    undelivered: texts.describe("steering that a failure or a stop kept from the model"),
  }),
  ...paging,
});

const listed = brief.extend({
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

const stopped = brief.extend(optional({ removed: z.boolean().describe("after a cleanup"), note: text }));

const changedFile = z.object({
  path: text.describe("from the repository's root"),
  change: text,
  ...optional({
    from: text.describe("for a rename"),
    added: count.describe("unless binary"),
    removed: count,
  }),
});

export const ANSWERS = {
  dispatch_task: started,
  dispatch_goal: started,
  dispatch_parallel: z.object({
    tasks: z.array(started).describe("in order"),
    landing: z.object({ task_id: text }).optional().describe("with `land`"),
    billing: text.optional().describe("with `land`: who is billed, as in a status"),
    defaults: defaults.optional(),
  }),
  wait_for_tasks: z
    .object({
      timed_out: z.boolean(),
      note: text.optional().describe("for Cursor, after a timeout: what to do in place of another call"),
      tasks: z.array(
        result.extend(
          optional({
            reported: flag.describe("in a wait that timed out: an earlier answer had its result"),
            more: flag.describe("fields were left out; `get_task_result` has them"),
          }),
        ),
      ),
    })
    .describe(
      "A blocked task counts as ended, for `any` only once no other runs. Failures get the room first, and a passing check's output is one line. Sends progress notifications; cancelling it stops no task.",
    ),
  get_task_status: status,
  get_task_result: result.describe("Later pages leave out the lists and `structured_output`."),
  list_tasks: z.object({
    tasks: z.array(listed),
    total: count,
    cost_usd: count,
    ...optional({
      unpriced: count.describe("tasks whose cost may be short"),
      warnings: texts.describe("records that cannot be read"),
    }),
    ...paging,
  }),
  send_instruction: started,
  verify_task: started,
  land_tasks: started,
  get_report: z.object({
    tasks: z.array(
      z.object({
        task_id: text.describe("the conversation's newest"),
        state: z.enum(REPORT_STATES),
        ...optional({
          name: text,
          kind: text.describe("for a landing"),
          why: text,
          next: text.describe("the call to make"),
          after: texts,
          proof: text,
          branch: text,
          files: count,
          added: count,
          removed: count,
          cost_usd: count,
          unpriced,
          project: text.describe("with `all_projects`"),
        }),
      }),
    ),
    cost_usd: count,
    ...optional({ allowance, omitted: count.describe("older conversations; `since` reaches them") }),
    ...paging,
  }),
  steer_task: brief.describe("Refused once the subagent has finished its turn; the log shows the delivery."),
  answer_task: brief
    .extend(optional({ note: text.describe("when a person was asked and denied it") }))
    .describe("A request that is no longer open is refused."),
  stop_task: stopped
    .partial()
    .extend(optional({ tasks: z.array(stopped).describe("in place of those, for `task_ids`") }))
    .describe("A task that had ended keeps its status."),
  get_task_diff: z.object({
    patch: text,
    ...optional({
      files: z.array(changedFile).describe("first page only"),
      also_merges: count.describe("under `own`: how many other files a merge would bring"),
      conflicts: texts.describe("under `merge`: why it would write nothing"),
      warnings: texts,
      note: text,
    }),
    ...paging,
  }),
  merge_task: z.object({
    merged: z.boolean(),
    ...optional({
      already_merged: flag.describe(
        "there was nothing left to bring; `merged` is false if the work has since left your files",
      ),
      dry_run: flag.describe("`merged` is then false"),
      files: texts,
      excluded: texts,
      conflicts: texts.describe("when not merged"),
      task_id: text.describe("the task that resolves them"),
      warnings: texts,
      note: text,
    }),
  }),
  undo_merge: z.object({
    undone: z.boolean(),
    ...optional({ files: texts, conflicts: texts.describe("when not undone"), warnings: texts, note: text }),
  }),
};

/** Any answer may name files that hold the fields which did not fit. */
export interface Truncated {
  truncated?: Record<string, string>;
}

export type ToolName = keyof typeof ANSWERS;
export type Answers = { [Name in ToolName]: z.infer<(typeof ANSWERS)[Name]> & Truncated };
export type Brief = z.infer<typeof brief>;
export type Started = Answers["dispatch_task"];
export type TaskStatus = Answers["get_task_status"];
export type TaskResult = Answers["get_task_result"];
export type ListedTask = z.infer<typeof listed>;
export type Request = z.infer<typeof request>;
export type Question = z.infer<typeof question>;
