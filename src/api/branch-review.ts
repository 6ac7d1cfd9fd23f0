// A branch as its reviewer needs it: what git says is on it, joined with what the tasks said and showed.
import { titleOf } from "../land/message.js";
import { secretValuesOf } from "../land/secrets.js";
import type { Action } from "../system/fact.js";
import { Refusal } from "../system/failure.js";
import { enclosingRoot } from "../system/git/repository.js";
import { clip, someOf } from "../system/text.js";
import { shortened } from "../task/caveats.js";
import { caveatsOf, type Conversation } from "../task/conversation.js";
import type { TestCount } from "../task/events.js";
import type { HoldReason } from "../task/landing.js";
import type { TaskRow } from "../task/row.js";
import { addUsd } from "../task/spend.js";
import type { TaskState } from "../task/state.js";
import { MAX_AHEAD } from "../work/branch-state.js";
import { scratchOf } from "../work/workspace.js";
import { branchNews } from "./branch-note.js";
import { Branches, type Branch } from "./branches.js";
import { removedCost } from "./changes/remove.js";
import { Report, type ConversationView } from "./conversation-view.js";
import { taskNamed } from "./identify.js";
import type { Needs } from "./ports.js";
import { PublicText } from "./public-text.js";

const TITLE_LENGTH = 120;
const QUOTE_LENGTH = 300;

export interface ReviewedCommit {
  /** Absent for landed work that was squashed into another commit. */
  commit?: string;
  subject: string;
  /** Absent for a commit that no task made. */
  task_id?: string;
  caveats: string[];
  proved_by: string[];
  /** The tests, or their files, that it changed or removed. */
  changed_tests: string[];
}

export interface MissingWork extends Pick<ConversationView, "task_id" | "state" | "why" | "next"> {
  title: string;
  reason: HoldReason | "gave_up" | "working" | "ready" | "dropped" | "no_change";
  /** Why the subagent gave up. */
  quote?: string;
  failing: string[];
  caveats: string[];
}

/** Its texts are fit for a colleague, but for `news` and `why`, which speak to the user. */
export interface BranchReview {
  branch: string;
  /** Of the landing whose row speaks for the branch. */
  task_id: string;
  title: string;
  base?: string;
  behind: number;
  /** Whether its tip is the one that passed. If not, `checks` is empty. */
  checked: boolean;
  checks: { command: string; tests?: TestCount }[];
  still_failing: string[];
  flaky_tests: string[];
  /** Oldest first. With `has_more`, only the newest. */
  commits: ReviewedCommit[];
  has_more: boolean;
  missing: MissingWork[];
  cost_usd: number;
  /** The shell line that pushes or merges it, even if it is pushed already or not checked. */
  push?: string;
  news: string[];
  next: Action[];
}

type Reviewing = Needs<"store" | "worktrees">;

/** The branch of a landing, or the one of that name in the caller's project, or else its only one. */
async function branchFor(
  needs: Reviewing,
  branches: Branches,
  { branch: name, task_id }: { branch?: string; task_id?: string },
): Promise<Branch> {
  const { project, env } = needs.caller;
  const all = task_id
    ? [branches.byId.get(taskNamed(needs, task_id).conversation) ?? []].flat()
    : [...new Set(branches.byId.values())].filter(({ root }) => root === enclosingRoot(project));
  const named = all.filter((branch) => branch.name === (name ?? branch.name));
  for (const branch of named) await branch.ask(needs, env);
  const open = named.filter((branch) => branch.isAhead);
  if (open[0] && open.length === 1) return open[0];
  const names = (some: Branch[]): string => someOf(some.map((branch) => branch.name));
  const refusal = (cause: string): Refusal => new Refusal("invalid_argument", cause);
  if (open.length > 1) throw refusal(`There are several branches: ${names(open)}. Name one.`);
  if (!name && !task_id)
    throw refusal("No branch of this project has landed work that is still to be merged.");
  const [closed] = named;
  if (!closed)
    throw refusal(
      `No work has landed on ${clip(name ?? "a branch", 100)}${all.length > 0 ? `, only on ${names(all)}` : ""}.`,
    );
  const { problem, now } = closed;
  throw refusal(
    problem ??
      `The branch ${closed.name} ${now?.tip ? `has nothing that ${now.base} lacks` : "does not exist"}.`,
  );
}

/** The branch's landings since it last began afresh. */
function currentLandings({ store }: Reviewing, branch: Branch): TaskState[] {
  const places = branch.landings.map(({ landed = [] }) =>
    landed.flatMap(({ task_id, commit }) =>
      commit ? branch.placeOf(store.rows.get(task_id)?.conversation ?? task_id) : [],
    ),
  );
  const first = places.findIndex((some) => some.includes("branch"));
  const past = (first < 0 ? places : places.slice(0, first)).findLastIndex((some) => some.length > 0);
  return branch.landings.slice(past + 1);
}

/** The conversations that these landings were meant to land. */
function askedFor({ store }: Reviewing, landings: TaskState[]): Conversation[] {
  const ids = landings.flatMap(({ spec, landed = [] }) => [
    ...(spec.landing?.tasks ?? []),
    ...landed.flatMap(({ task_id }) => store.rows.get(task_id)?.conversation ?? []),
  ]);
  return [...new Set(ids)].flatMap((id) => store.rows.conversation(id) ?? []);
}

/** What these tasks of one conversation said and showed. */
function evidenceOf(
  { store }: Reviewing,
  tasks: TaskRow[],
): Pick<ReviewedCommit, "caveats" | "proved_by" | "changed_tests"> {
  const checks = tasks.flatMap(({ id }) => store.state(id).verification ?? []).filter(({ passed }) => passed);
  // A later proof is of the same work, and replaces an earlier one.
  const { proof, proved_by = [], findings = [] } = checks.findLast((check) => check.proof) ?? {};
  return {
    caveats: caveatsOf(tasks) ?? [],
    proved_by: proof === "proved" ? proved_by : [],
    changed_tests: [...new Set(findings.flatMap(({ tests, files }) => tests ?? files ?? []))],
  };
}

async function reviewCommits(needs: Reviewing, branch: Branch, text: PublicText): Promise<ReviewedCommit[]> {
  const { rows } = needs.store;
  const { ahead = [], landed } = branch.now ?? {};
  const none = { caveats: [], proved_by: [], changed_tests: [] };
  const commits = ahead.map(({ id, subject }): ReviewedCommit => ({
    commit: id,
    subject: text.withoutMachine(subject),
    ...none,
  }));
  // A conversation that landed twice has two commits, and each gets the tasks that led to it.
  const landedUpTo = new Map<string, number>();
  for (const { task_id, commit = "" } of branch.landed) {
    const [row, now] = [rows.get(task_id), landed?.get(commit)];
    if (!row || !now || branch.now?.reverted.has(commit)) continue;
    const { id, tasks } = rows.conversationOf(row);
    const found = commits.find((one) => one.commit === now.id);
    const isSquashed = !found && branch.commits.get(id) === commit && branch.placeOf(id) === "branch";
    if (!found && !isSquashed) continue;
    const own = tasks.filter(({ seq }) => seq > (landedUpTo.get(id) ?? -1) && seq <= row.seq);
    landedUpTo.set(id, row.seq);
    const said = { task_id, ...(await text.of(id, evidenceOf(needs, own))) };
    if (found) Object.assign(found, said);
    else commits.push({ subject: text.withoutMachine(now.subject), ...said });
  }
  return commits;
}

function reasonFor(view: ConversationView, branch: Branch): MissingWork["reason"] | undefined {
  const { state, held, tasks, conversation, unmerged, status } = view;
  if (state === "landed" || state === "done") return undefined;
  if (["working", "needs_input"].includes(state) || status === "queued") return "working";
  if (status === "blocked") return "depends_on_held";
  if (held && held.code !== "unfinished") return held.code;
  if (state === "failed") return tasks.at(-1)?.error_code === "gave_up" ? "gave_up" : "unfinished";
  if (unmerged) return "ready";
  if (branch.commits.has(conversation)) return "dropped";
  return "no_change";
}

const firstLine = (text: string): string => /\S.{0,2000}/.exec(text)?.[0] ?? "";

async function missingWork(
  { store }: Reviewing,
  branch: Branch,
  view: ConversationView,
  text: PublicText,
): Promise<MissingWork[]> {
  const reason = reasonFor(view, branch);
  if (!reason) return [];
  const { task_id, state, why, next, conversation, tasks } = view;
  const { ending, verification } = store.state(task_id);
  const asked = tasks.filter(({ task_id: id }) => {
    const { kind, resolve, continuations } = store.state(id).spec;
    return !kind && !resolve?.askedBy && !continuations;
  });
  // If its first work is on the branch, what is missing is a follow-up.
  const source = asked.at(branch.placeOf(conversation) === "branch" ? -1 : 0)?.task_id ?? task_id;
  // Shortened only afterwards, since half of a secret would not be recognised.
  const { title, quote, ...lists } = await text.of(conversation, {
    title: [titleOf(store.prompt(source), Infinity)],
    quote: reason === "gave_up" && ending?.error?.quote ? [firstLine(ending.error.quote)] : [],
    failing: verification?.passed === false ? (verification.failing ?? []) : [],
    // Those of work that is left out say nothing of the branch.
    caveats: reason === "no_change" ? (view.caveats ?? []) : [],
  });
  const words = {
    title: shortened(title.join(), TITLE_LENGTH),
    quote: quote[0] && shortened(quote[0], QUOTE_LENGTH),
  };
  return [{ task_id, state, why, next, reason, ...words, ...lists }];
}

/** A check's command may set a token. */
const withoutSecrets = (command: string): string =>
  secretValuesOf(".env", command.match(/\S*(?:=|:\/\/)\S+/g)?.join("\n") ?? "").reduce(
    (rest, value) => rest.replaceAll(value, "…"),
    command,
  );

export async function reviewBranch(
  needs: Reviewing,
  asked: { branch?: string; task_id?: string },
): Promise<BranchReview> {
  const { store, worktrees, caller } = needs;
  const branches = new Branches(store);
  const branch = await branchFor(needs, branches, asked);
  const { name, root, now, checkedBy, newestId: task_id = "" } = branch;
  const repo = await worktrees.open(root, { clientEnv: caller.env });
  const text = new PublicText(needs, repo, scratchOf(store, task_id), now?.tip ?? "");

  const report = new Report(store, branches);
  const landings = currentLandings(needs, branch);
  const views = askedFor(needs, landings).map((conversation) => report.view(conversation));
  const missing: MissingWork[] = [];
  for (const view of views) missing.push(...(await missingWork(needs, branch, view, text)));

  const check = checkedBy?.verification?.passed ? checkedBy.verification : undefined;
  const { commands, ...tests } = await text.of(task_id, {
    commands: check?.commands?.map(({ command }) => withoutSecrets(command)) ?? [],
    still_failing: check?.still_failing ?? [],
    flaky_tests: check?.flaky_tests ?? [],
  });
  return {
    branch: name,
    task_id,
    title: branch.title,
    base: branch.baseName,
    behind: now?.behind ?? 0,
    checked: checkedBy !== undefined,
    checks: commands.map((command, at) => ({ command, tests: check?.commands?.[at]?.tests })),
    ...tests,
    commits: await reviewCommits(needs, branch, text),
    has_more: now?.ahead.length === MAX_AHEAD,
    missing,
    cost_usd: [
      ...views.map(({ cost_usd = 0 }) => cost_usd),
      ...landings.map(({ spec }) => removedCost(store, spec.id)),
    ].reduce(addUsd, 0),
    push: branch.push?.command,
    ...branchNews(branch),
  };
}
