import { relative } from "node:path";
import { factText } from "../system/fact.js";
import { commitAt, enclosingRoot } from "../system/git/repository.js";
import type { Step } from "../system/git/trees.js";
import { someOf } from "../system/text.js";
import type { Worktree } from "../task/events.js";
import type { BranchTip, Fault } from "../task/landing.js";
import type { GitUser, Job } from "../task/ports.js";
import { commitEach, type TaskRecords } from "../task/records.js";
import { labelOf } from "../task/row.js";
import { activityOf, checkOf, suspectsIn } from "../task/state.js";
import type { Status } from "../task/status.js";
import { idsOf, withoutDiscarded } from "../task/steps.js";
import type { Worktrees } from "../work/worktrees.js";

/** One conversation's work, as a landing sees it. */
export interface Unit {
  conversation: string;
  /** Its newest task. */
  id: string;
  tasks: string[];
  name?: string;
  label: string;
  status: Status;
  hasEnded: boolean;
  /** The holds that this landing has asked it to mend. */
  fixes: Fault[];
  /** The repository no longer has its work. */
  isLost?: boolean;
  /** Why it did not complete. */
  problem?: string;
  /** The conversations that it builds on. */
  after: string[];
  /** Its unmerged changes, including those of other conversations that it started from. */
  steps: Step[];
  /** The suspect ones among those, or among the steps that they replaced. */
  suspects: Step[];
  /** Whose pass is suspect, and why. */
  suspicion?: string;
  /** If its work was put on top of other work, as for a fix: the tree that it first started from. */
  firstStart?: string;
  /** Its directory, from the repository's root, and the commands that run there. */
  prefix: string;
  setup?: string;
  verify?: string[];
  /** Those of `verify` that were given for this task alone. */
  ownChecks: string[];
  /** The project file that its `verify` came from. */
  verifyFrom?: string;
  mayChangeTests?: boolean;
  worktree?: Worktree;
  landedOn?: BranchTip;
}

interface UnitPorts {
  store: TaskRecords;
  worktrees: Worktrees;
}

/**
 * The plan's conversations and the unmerged ones that they build on, in dependency order. Work that a landing had
 * fixed comes last, since it was put on top of the rest.
 */
export async function unitsOf(ports: UnitPorts, conversations: string[], job: Job): Promise<Unit[]> {
  const { store } = ports;
  const known = new Map<string, Unit | undefined>();
  const read = async (conversation: string): Promise<Unit | undefined> => {
    if (!known.has(conversation))
      known.set(conversation, await readUnit(ports, conversation, job, job.task.id));
    return known.get(conversation);
  };
  const placeOf = (conversation: string): number =>
    known.get(conversation)?.fixes.length ? (store.rows.conversation(conversation)?.newest.seq ?? 0) : 0;
  for (const conversation of conversations) await read(conversation);

  const units: Unit[] = [];
  const seen = new Set<string>();
  const visit = async (conversation: string): Promise<void> => {
    if (seen.has(conversation)) return;
    seen.add(conversation);
    const unit = await read(conversation);
    if (!unit) return;
    for (const other of unit.after) await visit(other);
    units.push(unit);
  };
  for (const conversation of conversations.toSorted((a, b) => placeOf(a) - placeOf(b)))
    await visit(conversation);
  return units;
}

/** After a new clone at the same path, a record names commits that are gone. */
async function isLost(worktrees: Worktrees, conversation: string, user: GitUser): Promise<boolean> {
  const { root, steps = [] } = worktrees.ownerOf(conversation)?.worktree ?? {};
  const last = steps.at(-1);
  return Boolean(root && last && !(await commitAt((await worktrees.open(root, user)).git, last.id)));
}

/** `unitOf` for a caller that does not hold the conversation's lock. */
export function readUnit(
  ports: UnitPorts,
  conversation: string,
  user: GitUser,
  landing?: string,
): Promise<Unit | undefined> {
  const { worktrees } = ports;
  const look = (): Promise<Unit | undefined> => unitOf(ports, conversation, user, landing);
  // A task that is being prepared may hold the lock for minutes.
  return worktrees.isInUse(conversation) ? look() : worktrees.conversationLock.run(conversation, look);
}

/** The caller holds the conversation's lock, unless a task is using the worktree. `landing` is the one that asks. */
export async function unitOf(
  { store, worktrees }: UnitPorts,
  conversation: string,
  user: GitUser,
  landing?: string,
): Promise<Unit | undefined> {
  const { records } = worktrees;
  const lost = !worktrees.isInUse(conversation) && (await isLost(worktrees, conversation, user));
  // Edits by hand come along.
  if (!worktrees.isInUse(conversation) && !lost)
    await commitEach(store, worktrees.saveHandEdits(conversation, user));
  const found = records.rows.conversation(conversation);
  if (!found) return undefined;
  const { tasks, newest, name } = found;
  const states = tasks.map(({ id }) => records.state(id));
  const state = states.at(-1) ?? records.state(newest.id);
  const owner = worktrees.ownerOf(conversation);
  const { steps: all = [], replaced = [] } = (!lost && owner?.worktree) || {};
  // A merge has someone there to read its warning, and a landing may not.
  const steps = landing ? withoutDiscarded(all, (other) => records.rows.conversation(other)) : all;
  const named = found.after.flatMap((id) => records.rows.get(id)?.conversation ?? []);
  const under = [...steps, ...replaced].map((step) => step.conversation);
  const suspects = owner ? suspectsIn(records.state(owner.id)) : [];

  // A landing's fix runs the check that the work broke, which does not replace the conversation's own.
  const own = states.findLast(({ spec }) => !spec.resolve?.askedBy) ?? state;
  const { hasDefaultVerify, sharedChecks = [], projectFile, directory } = own.spec;
  const verify = checkOf(own);
  // Work that the user merged although its task failed must not hold the work that builds on it.
  const isSettled = steps.length === 0 && newest.wasMerged;
  const firstOwn = replaced.find(
    (step) => step.conversation === conversation && idsOf(steps).includes(step.id),
  );
  return {
    conversation,
    id: newest.id,
    tasks: tasks.map(({ id }) => id),
    name,
    label: name ?? newest.id,
    status: isSettled ? "completed" : newest.status,
    hasEnded: newest.endedAt !== undefined,
    fixes: states.flatMap(({ spec: { resolve, continuations } }) =>
      resolve?.askedBy && resolve.askedBy.landing === landing && !continuations ? resolve.askedBy.hold : [],
    ),
    isLost: lost,
    problem: state.ending?.error ? factText(state.ending.error) : activityOf(state),
    after: [...new Set([...named, ...under])].filter((other) => other !== conversation),
    steps,
    suspects: [...steps, ...replaced].filter((step) => step.suspect && suspects.includes(step.conversation)),
    suspicion: suspects.length > 0 ? suspicionOf(worktrees, suspects) : undefined,
    firstStart: firstOwn?.from,
    prefix: owner?.worktree.prefix ?? relative(enclosingRoot(directory) ?? directory, directory),
    setup: state.spec.options.setup,
    verify,
    ownChecks: hasDefaultVerify ? [] : (verify ?? []).filter((script) => !sharedChecks.includes(script)),
    verifyFrom: projectFile?.applied.includes("verify") ? projectFile.path : undefined,
    mayChangeTests: state.spec.options.may_change_tests,
    worktree: lost ? undefined : owner?.worktree,
    landedOn: worktrees.landedOn(conversation),
  };
}

function suspicionOf({ records }: Worktrees, conversations: string[]): string {
  const found = conversations.flatMap((id) => records.rows.conversation(id) ?? []);
  const proofs = found.flatMap(({ tasks }) => tasks.map(({ id }) => records.state(id).verification));
  const details =
    proofs.findLast((one) => one?.proof === "suspect")?.findings?.map(({ detail }) => detail) ?? [];
  return [`The pass of ${someOf(found.map(labelOf)) || "work under it"} is suspect.`, ...details].join(" ");
}
