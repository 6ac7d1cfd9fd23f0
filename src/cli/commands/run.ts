import { Refusal } from "../../task/failure.js";
import { textFrom, withSession, type CliCommand, type JsonFlag } from "../command.js";
import { followToEnd } from "../follow.js";
import { runPlan } from "../run-plan.js";
import { taskOptionsFrom, withTaskFlags } from "../task-flags.js";

export function run(program: CliCommand): void {
  const command = program
    .subcommand("run [prompt...]", "start a subagent and follow it; the prompt may come on stdin", [
      'run "Fix the failing test in test/date.js" --verify "npm test"',
      'run --goal "npm test exits 0; stop after 20 turns" --isolation worktree',
      "run --detach --permission read_only < review.md",
      "run --plan night.jsonc",
    ])
    .option("--goal", "take the prompt as a goal to work toward")
    .option("--plan <file>", "run a whole plan: the arguments of dispatch_parallel, as JSON with comments")
    .option("-d, --detach", "print the task's id and return")
    .jsonOption();
  withTaskFlags(command).action(
    async (words: string[], flags: JsonFlag & { goal?: boolean; plan?: string; detach?: boolean }) => {
      const { plan } = flags;
      if (plan !== undefined && (words.length > 0 || flags.goal))
        throw new Refusal(
          "invalid_argument",
          "A plan holds its own prompts. Give either --plan or a prompt.",
        );
      if (plan !== undefined)
        return withSession((session) => runPlan(session, plan, taskOptionsFrom(flags), flags));
      const text = await textFrom(words, "prompt");
      const options = taskOptionsFrom(flags);
      options["working_directory"] ??= process.cwd();
      await withSession(async (session) => {
        const started = flags.goal
          ? session.call("dispatch_goal", { goal: text, ...options })
          : session.call("dispatch_task", { prompt: text, ...options });
        return followToEnd(session, await started, flags);
      });
    },
  );
}
