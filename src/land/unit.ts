import { factText } from "../system/fact.js";
import type { Step } from "../system/git/trees.js";
import type { Worktree } from "../task/events.js";
import type { BranchTip } from "../task/landing.js";
import type { GitUser } from "../task/ports.js";
import { commitEach, type TaskRecords } from "../task/records.js";
import { activityOf, checkOf, suspectsIn } from "../task/state.js";
import type { Status } from "../task/status.js";
import type { Worktrees } from "../work/worktrees.js";

/** One conversation's work, as a landing sees it. */
export interface Unit {
  conversation: string;
  /** Its newest task. */
  id: string;
  name?: string;
  label: string;
  status: Status;
  /** Why it did not complete. */
  problem?: string;
  /** The conversations that it builds on. */
  after: string[];
  /** Its unmerged changes, including those of other conversations that it started from. */
  steps: Step[];
  suspects: string[];
  /** Its directory, from the repository's root, and the commands that run there. */
  prefix: string;
  setup?: string;
  verify?: string[];
  /** Its `verify` is a default of the user, the project or a batch. */
  hasSharedCheck?: boolean;
  mayChangeTests?: boolean;
  worktree?: Worktree;
  landedOn?: BranchTip;
}

interface UnitPorts {
  store: TaskRecords;
  worktrees: Worktrees;
}

/** The plan's conversations and the unmerged ones that they build on, in dependency order. */
export async function unitsOf(ports: UnitPorts, conversations: string[], user: GitUser): Promise<Unit[]> {
  const units: Unit[] = [];
  const seen = new Set<string>();
  const visit = async (conversation: string): Promise<void> => {
    if (seen.has(conversation)) return;
    seen.add(conversation);
    const unit = await unitOf(ports, conversation, user);
    if (!unit) return;
    for (const other of unit.after) await visit(other);
    units.push(unit);
  };
  for (const conversation of conversations) await visit(conversation);
  return units;
}

export async function unitOf(
  { store, worktrees }: UnitPorts,
  conversation: string,
  user: GitUser,
): Promise<Unit | undefined> {
  const { records } = worktrees;
  // Edits by hand come along, as in a merge.
  if (!worktrees.isInUse(conversation))
    await worktrees.conversationLock.run(
      conversation,
      async () =>
        worktrees.isInUse(conversation) || commitEach(store, worktrees.saveHandEdits(conversation, user)),
    );
  const found = records.rows.conversation(conversation);
  if (!found) return undefined;
  const { tasks, newest, name } = found;
  const state = records.state(newest.id);
  const owner = worktrees.ownerOf(conversation);
  const steps = owner?.worktree.steps ?? [];
  const named = found.after.flatMap((id) => records.rows.get(id)?.conversation ?? []);
  const under = [...steps, ...(owner?.worktree.replaced ?? [])].map((step) => step.conversation);

  // A landing's fix runs the check that the work broke, which does not replace the conversation's own.
  const own = records.state((tasks.findLast(({ id }) => !records.state(id).spec.resolve) ?? newest).id);
  // Work that the user merged although its task failed must not hold the work that builds on it.
  const isSettled = steps.length === 0 && newest.wasMerged;
  return {
    conversation,
    id: newest.id,
    name,
    label: name ?? newest.id,
    status: isSettled ? "completed" : newest.status,
    problem: state.ending?.error ? factText(state.ending.error) : activityOf(state),
    after: [...new Set([...named, ...under])].filter((other) => other !== conversation),
    steps,
    suspects: owner ? suspectsIn(records.state(owner.id)) : [],
    prefix: owner?.worktree.prefix ?? "",
    setup: state.spec.options.setup,
    verify: checkOf(own),
    hasSharedCheck: own.spec.hasDefaultVerify,
    mayChangeTests: state.spec.options.may_change_tests,
    worktree: owner?.worktree,
    landedOn: worktrees.landedOn(conversation),
  };
}
