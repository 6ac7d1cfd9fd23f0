// What a row or a landing's result says of a branch as it is now.
import type { Action, Fact } from "../system/fact.js";
import { plural, someOf } from "../system/text.js";
import { Branches, type Branch } from "./branches.js";
import type { Needs } from "./ports.js";
import type { TaskView } from "./task-view.js";

const baseOf = ({ now }: Branch): string => (now?.base === "HEAD" ? "your checkout" : (now?.base ?? ""));

/** Where the work of a conversation that landed on `branch` is. */
export function placeText(branch: Branch, conversation: string): string {
  const { name, now, problem } = branch;
  const place = branch.placeOf(conversation);
  if (!place) return `It landed on ${name}.`;
  const subject = branch.subjectOf(conversation);
  const as = subject ? ` as "${subject}"` : "";
  if (branch.wasReverted(conversation)) return `It landed on ${name}${as}, and was reverted.`;
  return {
    branch: `It is on the branch ${name}${as}.`,
    base: `It landed on ${name}${as}, and is now in ${baseOf(branch)}.`,
    dropped: `Its work is no longer on the branch ${name}${now?.tip ? "" : ", which is gone"}.`,
    unknown: `It landed on ${name}. ${problem ?? "The repository no longer has its commit, as after a new clone."}`,
  }[place];
}

/** What has happened to a branch since its last landing, a sentence to an item, and what to do with it. */
export function branchNews(branch: Branch): { news: string[]; next: Action[] } {
  const { name, now, problem, isAhead, needsCheck, needsRebuild, needsSigning, push } = branch;
  const [base, dropped] = [baseOf(branch), branch.droppedCount];
  const taken = branch.conversationsAt("base").length;
  const command = branch.checkedBy && !push?.isPushed && push?.command;
  const news = [
    problem,
    now && !now.tip && `The branch ${name} is gone.`,
    needsCheck && "Its tip is not the one that passed.",
    needsRebuild && `It begins with commits whose work ${base} has already: land again to leave those out.`,
    needsSigning && "Its commits are not signed: unlock your key, and land again.",
    !isAhead && taken > 0 && `The work of ${plural(taken, "task")} is now in ${base}.`,
    dropped > 0 && `The work of ${plural(dropped, "task")} is no longer on it.`,
    isAhead && now?.behind && `It is ${plural(now.behind, "commit")} behind ${base}.`,
    command && push?.publishes && `A push also publishes ${plural(push.publishes, "commit")} of ${base}.`,
    isAhead &&
      now?.leftovers.length &&
      `It adds ${someOf(now.leftovers, 3)}, which may have been left by mistake.`,
    push && !push.command && `${push.remote}/${name} has work that it lacks: merge that in before you push.`,
  ].filter((line) => typeof line === "string");
  return {
    news,
    next: branch.needsLanding
      ? // Naming a landing keeps other work that is ready from coming along.
        [{ do: "land", tasks: branch.landings.slice(-1).map(({ spec }) => spec.id), branch: name }]
      : command
        ? [{ do: "push", branch: name, command }]
        : [],
  };
}

/** Adds to the note of each ended landing what git says of its branch. */
export async function withBranchNotes<Task extends Partial<TaskView> & { task_id: string }>(
  needs: Needs<"store" | "worktrees">,
  tasks: Task[],
): Promise<Task[]> {
  const landings = tasks.filter(({ kind, branch, note }) => kind === "landing" && branch && note);
  if (landings.length === 0) return tasks;
  const { byId } = new Branches(needs.store);
  for (const branch of new Set(landings.map(({ task_id }) => byId.get(task_id))))
    await branch?.ask(needs, needs.caller.env);
  return tasks.map((task) => {
    const branch = landings.includes(task) && byId.get(task.task_id);
    if (!branch || !task.note) return task;
    const { news, next } = branchNews(branch);
    const unpushed = next[0]?.do === "push" && branch.push?.remote ? ["It is not pushed."] : [];
    const note: Fact = { ...task.note, cause: [task.note.cause, ...news, ...unpushed].join(" "), next };
    return { ...task, note };
  });
}
