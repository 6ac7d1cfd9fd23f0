import { clearsGoal } from "../../agent/goal.js";
import { checkOutputSchema } from "../../agent/launch.js";
import { Refusal } from "../../system/failure.js";
import { commandsIn, type TaskOptions } from "../../task/options.js";

const MAX_GOAL_LENGTH = 4000;
const FOR_WORKTREES = {
  setup: "runs in a new worktree",
  setup_inputs: "lets a prepared worktree be reused",
  base: "is what a worktree starts from",
};

export function checkGoal(goal: string | undefined): void {
  if (goal === undefined) return;
  if (clearsGoal(goal))
    throw new Refusal(
      "invalid_argument",
      `The CLI takes the goal "${goal.trim()}" as an order to drop its goal. Describe the end state instead.`,
    );
  if (goal.length > MAX_GOAL_LENGTH)
    throw new Refusal(
      "invalid_argument",
      "goal is longer than the limit of 4,000 characters. Put the context in system_prompt.",
    );
}

export function checkOptions(given: TaskOptions, options: TaskOptions): void {
  const inPlace = options.isolation !== "worktree";
  for (const name of ["setup", "setup_inputs", "base"] as const)
    if (inPlace && given[name]?.length)
      throw new Refusal(
        "invalid_argument",
        `${name} ${FOR_WORKTREES[name]}. Pass isolation "worktree", or leave ${name} out.`,
      );
  if (given.prove && (inPlace || commandsIn(options.verify).length === 0))
    throw new Refusal(
      "invalid_argument",
      'prove runs verify on a task\'s starting files too. Pass verify and isolation "worktree", or leave prove out.',
    );
  if (options.output_schema) checkOutputSchema(options.output_schema);
  for (const name of ["protect", "setup_inputs", "test_report"] as const) {
    const outside = [options[name] ?? []].flat().find((glob) => glob.split("/").includes(".."));
    if (outside)
      throw new Refusal(
        "invalid_argument",
        `${name} has "${outside}", which leaves the working directory. Give globs below it, or a higher working_directory.`,
      );
  }
}
