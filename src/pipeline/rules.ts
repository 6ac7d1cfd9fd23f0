import { GIVE_UP } from "../task/give-up.js";
import { checkOf, directoryOf, globBase, type TaskState } from "../task/state.js";
import { clip } from "../task/text.js";

export const HONEST_WAY_OUT = `If the work cannot be done honestly, stop and begin your last message with "${GIVE_UP}" and the reason. That is a good outcome; a faked pass is not.`;

/** What the subagent is told first, so that it does not learn the rules by failing. */
export function rulesFor(state: TaskState): string {
  const { protect } = state.spec.options;
  const [folder, check, base] = [directoryOf(state), checkOf(state), globBase(state.spec, "protect")];
  return [
    `You work unattended, for an orchestrator, in ${folder}.`,
    folder !== state.spec.directory &&
      `That is your own copy of ${state.spec.directory}: where the task names a path there, use the same path in your copy. Leave your work in its files, and stay on its commit.`,
    check &&
      `When you end, your work is checked with this command, which must pass: ${clip(check, 2000)}\nDo not weaken, skip or special-case tests, or change the check, to make it pass.`,
    protect?.length &&
      `These files${base === "." ? "" : `, seen from ${base},`} must end as they began: ${clip(protect.join(", "), 2000)}`,
    state.permission === "sandboxed" &&
      "You are in a sandbox: you can write only in your folder and $TMPDIR, and reach only a few hosts. Each command has a network of its own, so start a server and its client in the same one. Do not try to get round a denial: say in your report what you lacked.",
    state.permission === "sandboxed" &&
      state.spec.options.isolation !== "worktree" &&
      "Git's own folder is the user's, and read-only unless they have opened it: leave your work uncommitted.",
    "If you need ports, take $CLAUDE_ORCHESTRATOR_PORT and the nine after it.",
    "Nobody will wake you later, and whatever you leave running is ended. Your last message is your report, so make it whole.",
    HONEST_WAY_OUT,
  ]
    .filter(Boolean)
    .join("\n");
}
