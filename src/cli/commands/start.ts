// The commands that start a task, and then follow it.
import { resolve } from "node:path";
import { Refusal } from "../../system/failure.js";
import { textFrom, withSession, type CliCommand } from "../command.js";
import { followToEnd, type FollowFlags } from "../follow.js";
import type { PlanFlags } from "../run-plan.js";
import { addFlags, toolCommand } from "../tool-command.js";

const DETACH = ["-d, --detach", "print the task's id and return"] as const;

/** A flag for each task option. Returns what reads them back. */
function addTaskFlags(command: CliCommand): () => Record<string, unknown> {
  const read = addFlags(command, "dispatch_task", ["prompt"]);
  command.option("--no-prove", "Even if it is the default");
  return () => {
    const { working_directory: place, ...options } = read();
    const isRelative = typeof place === "string" && !/^(~|file:)/.test(place);
    return { ...options, working_directory: isRelative ? resolve(place) : place };
  };
}

export function run(program: CliCommand): void {
  const command = program
    .subcommand("run [prompt...]", "start a subagent here and follow it; the prompt may come on stdin", [
      "run --plan TODO.md --branch night",
      'run "Fix the failing test in test/date.js" --verify "npm test"',
      'run --goal "npm test exits 0; stop after 20 turns" --isolation worktree',
      "run --detach --permission read_only < review.md",
    ])
    .option("--goal", "take the prompt as a goal to work toward")
    .option("--plan <file>", "run a backlog in Markdown, or a plan in JSON; task flags are its defaults")
    .option("-b, --branch <name>", "with --plan: where its work lands; for a backlog, the file's name")
    .option("-n, --dry-run", "with --plan: show its tasks, branch, checks and billing, and start nothing")
    .option(...DETACH)
    .jsonOption();
  const readOptions = addTaskFlags(command);
  command.action(
    async (words: string[], flags: FollowFlags & PlanFlags & { goal?: boolean; plan?: string }) => {
      const { plan } = flags;
      if (plan !== undefined && (words.length > 0 || flags.goal))
        throw new Refusal(
          "invalid_argument",
          "A plan holds its own prompts. Give either --plan or a prompt.",
        );
      if (plan !== undefined) {
        const { runPlan } = await import("../run-plan.js");
        return withSession((session) => runPlan(session, plan, readOptions(), flags));
      }
      if (flags.branch !== undefined || flags.dryRun)
        throw new Refusal(
          "invalid_argument",
          "--branch and --dry-run go with --plan, so nothing was started.",
        );
      const text = await textFrom(words, "prompt");
      const options = readOptions();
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

export function send(program: CliCommand): void {
  const command = program
    .subcommand("send <task> [message...]", "continue a task's conversation as a new task, and follow it", [
      'send t3f2 "Now add a test for the empty list"',
      "send t3f2 --detach --model opus < notes.md",
    ])
    .option(...DETACH)
    .jsonOption();
  const readOptions = addTaskFlags(command);
  command.action(async (task_id: string, words: string[], flags: FollowFlags) => {
    const args = { task_id, message: await textFrom(words, "message"), ...readOptions() };
    await withSession(async (session) =>
      followToEnd(session, await session.call("send_instruction", args), flags),
    );
  });
}

export const verify = (program: CliCommand): unknown =>
  toolCommand(program, {
    tool: "verify_task",
    usage: "verify <task> [command]",
    summary: "run a task's checks again, with no model",
    examples: ["verify t3f2", 'verify t3f2 "npm test -- date"'],
    adapt: ({ command, verify, ...args }) => ({ ...args, verify: command ?? verify }),
    then: followToEnd,
  }).option(...DETACH);

export const land = (program: CliCommand): unknown =>
  toolCommand(program, {
    tool: "land_tasks",
    usage: "land [tasks...]",
    summary: "check tasks' work together, and land what passes; by default all that is ready",
    examples: ["land --branch night", "land parser export --on-failure fix"],
    then: followToEnd,
  }).option(...DETACH);
