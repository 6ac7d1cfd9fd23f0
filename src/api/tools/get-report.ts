import * as z from "zod";
import { Refusal } from "../../system/failure.js";
import { clip } from "../../system/text.js";
import { isUnmerged } from "../../task/row.js";
import { addUsd } from "../../task/spend.js";
import { REPORT_STATES } from "../../task/status.js";
import { pageOfList } from "../answer-size.js";
import { allowance, caveats, count, optional, paging, text, texts, unpriced } from "../answers.js";
import { Branches } from "../branches.js";
import { noticeHandEdits } from "../changes/diff.js";
import { allowanceIn, Report } from "../conversation-view.js";
import { defineTool, offset, READS } from "../tool.js";
import { reportRow, stillFailing } from "../words.js";

// Each costs a look at a worktree.
const LOOKED_AT = 50;
// More than one answer has room for, so that the rest need not have their journals read.
const ROWS_FOR_AGENTS = 500;
const UNIT_MS: Record<string, number> = { m: 60_000, h: 3600_000, d: 24 * 3600_000 };

const row = z.object({
  task_id: text.describe("the conversation's newest"),
  state: z.enum(REPORT_STATES),
  ...optional({
    name: text,
    kind: text.describe("for a landing"),
    why: text,
    caveats,
    next: text.describe("the call to make"),
    after: texts,
    proof: text,
    branch: text,
    base: text.describe("in a branch's row: your branch, which it follows"),
    behind: count.describe("commits of `base` that it lacks"),
    checked: z.boolean().describe("whether its tip is the one that passed"),
    files: count,
    added: count,
    removed: count,
    cost_usd: count,
    unpriced,
    project: text.describe("with `all_projects`"),
  }),
});

function timeOf(since: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) *(m|h|d)(in(ute)?|our|ay)?s?$/i.exec(since) ?? [];
  if (amount) return Date.now() - Number(amount) * (UNIT_MS[unit.toLowerCase()] ?? 0);
  if (/^\d{4}-\d\d-\d\d/.test(since) && !Number.isNaN(Date.parse(since))) return Date.parse(since);
  throw new Refusal(
    "invalid_argument",
    `since "${clip(since, 60)}" is no time. Pass one such as 2026-01-31T22:00, or an age such as 12h or 3d.`,
  );
}

export const getReport = defineTool({
  name: "get_report",
  description:
    "Call first after any absence: a row per conversation with its state, why, and the next call. What needs someone comes first.",
  annotations: READS,
  schema: z.strictObject({
    since: z
      .string()
      .optional()
      .describe("A time, or an age such as 12h. Default: all that is open, and the last day"),
    all_projects: z.boolean().optional(),
    offset,
  }),
  answer: z.object({
    ...optional({
      still_failing: texts.describe("for each place where work landed: the old failures that it still has"),
    }),
    tasks: z.array(row),
    cost_usd: count,
    ...optional({ allowance, omitted: count.describe("older conversations; `since` reaches them") }),
    ...paging,
  }),
  async run({ since, all_projects, offset = 0 }, call) {
    const { store, caller } = call;
    const from = since?.trim() ? timeOf(since.trim()) : undefined;
    const editable = store.rows
      .conversations()
      .map(({ newest }) => newest)
      .filter((newest) => isUnmerged(newest) && (all_projects || newest.project === caller.project));
    await Promise.all(
      editable.slice(-LOOKED_AT).map(({ id }) => noticeHandEdits(call, id).catch(() => undefined)),
    );
    const project = all_projects ? undefined : caller.project;
    const report = new Report(store, await Branches.ask(call, caller.env, { project, since: from }));
    const { shown, omitted } = report.select(from, project);
    const end = caller.origin === "agent" ? offset + ROWS_FOR_AGENTS : undefined;
    return {
      tasks: shown.slice(offset, end).map((conversation) => report.view(conversation)),
      cost_usd: shown.reduce((sum, { costUsd = 0 }) => addUsd(sum, costUsd), 0),
      allowance: allowanceIn(store),
      omitted: omitted || undefined,
    };
  },
  present({ tasks, ...totals }, { all_projects, offset = 0 }) {
    const lines = stillFailing(tasks).slice(0, 5);
    const first = lines.length > 0 ? { still_failing: lines } : {};
    return {
      ...first,
      ...pageOfList(tasks, offset, { ...first, ...totals }, (view) => reportRow(view, all_projects)),
    };
  },
});
