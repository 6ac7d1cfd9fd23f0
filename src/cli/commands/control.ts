// The commands that act on tasks which are under way, or were.
import { Option } from "commander";
import type { Stopped } from "../../api/tools/stop-task.js";
import { handOver } from "../../cursor/chat.js";
import { billingText } from "../../dashboard/format.js";
import { Refusal } from "../../system/failure.js";
import { homePath } from "../../system/home.js";
import { plural } from "../../system/text.js";
import { labelOf } from "../../task/row.js";
import { collect, EXIT, type CliCommand, type JsonFlag } from "../command.js";
import { requestLines } from "../print-task.js";
import { confirm } from "../project.js";
import { err, out, printJson, safe, statusColour } from "../terminal.js";
import { toolCommand } from "../tool-command.js";
import { factInWords } from "../words.js";

function printBrief({ task_id, status, removed, note }: Stopped): void {
  const parts = [
    task_id,
    out.paint(statusColour(status), status),
    removed && "removed",
    note && safe(factInWords(note, task_id)),
  ];
  out.line(parts.filter(Boolean).join("  "));
}

export const steer = (program: CliCommand): unknown =>
  toolCommand(program, {
    tool: "steer_task",
    usage: "steer <task> [message...]",
    summary: "give a running task a message",
    examples: ['steer t3f2 "Leave the public API as it is"', 'steer t3f2 --interrupt "Stop that build"'],
    print: printBrief,
  });

export const stop = (program: CliCommand): unknown =>
  toolCommand(program, {
    tool: "stop_task",
    usage: "stop <tasks...>",
    summary: "stop tasks and every process they started",
    examples: ["stop t3f2", "stop t3f2 t9a1"],
    adapt({ task_ids, ...args }) {
      const [task_id, ...others] = task_ids as string[];
      return others.length > 0 ? { ...args, task_ids } : { ...args, task_id };
    },
    print: ({ tasks }) => tasks.forEach(printBrief),
  });

export function discard(program: CliCommand): void {
  program
    .subcommand("discard <tasks...>", "remove conversations and their work, after saying what is lost", [
      "discard t3f2",
      "discard csv pdf --yes",
    ])
    .option("-y, --yes", "do not ask")
    .jsonOption()
    .sessionAction(async (session, named: string[], { yes, json }: JsonFlag & { yes?: boolean }) => {
      const { task_ids, losses } = await session.ask("losses", { task_ids: named });
      // Without force, a loss that has arisen since is refused.
      const force = losses.length > 0;
      err.lines(losses.map(safe), "yellow");
      if (force && !(await confirm("Discard for good?", yes))) return EXIT.failed;
      const { data, answer } = await session.call("stop_task", { task_ids, cleanup: true, force });
      if (json) printJson(answer);
      else data.tasks.forEach(printBrief);
      return data.tasks.every(({ removed }) => removed) ? EXIT.ok : EXIT.failed;
    });
}

interface AnswerFlags extends JsonFlag {
  allow?: boolean;
  deny?: boolean;
  answer?: string[];
  message?: string;
}

export function answer(program: CliCommand): void {
  program
    .subcommand("answer <task> [request]", "allow, deny or answer what a task asks", [
      "answer t3f2            (shows the request and its id)",
      "answer t3f2 r81c04b7e --allow",
      'answer t3f2 r81c04b7e --deny --message "Use the local mirror"',
      "answer t3f2 r81c04b7e --answer PostgreSQL",
    ])
    .addOption(new Option("--allow", "allow it").conflicts("deny"))
    .option("--deny", "deny it")
    .option("--answer <text>", "an answer; once for each question, in order", collect)
    .option("-m, --message <text>", "why it is denied")
    .jsonOption()
    .sessionAction(async (session, id: string, request_id: string | undefined, flags: AnswerFlags) => {
      const { task_id, status, request } = (await session.call("get_task_status", { task_id: id })).data.task;
      // Without its id, "allow" could land on a request that the person has never seen.
      if (request_id === undefined)
        throw request
          ? new Refusal(
              "invalid_argument",
              [
                "Name the request, so that the answer cannot reach another.",
                ...requestLines(task_id, request),
              ].join("\n"),
            )
          : new Refusal("invalid_state", `Task ${task_id} is ${status}, and asks nothing.`);
      const questions = request?.type === "question" && request.id === request_id ? request.questions : [];
      if (flags.answer && questions.length > 0 && flags.answer.length !== questions.length)
        throw new Refusal(
          "invalid_argument",
          `It asks ${plural(questions.length, "question")}. Pass --answer once for each.`,
        );
      const answers =
        flags.answer &&
        Object.fromEntries(questions.map(({ question }, index) => [question, flags.answer?.[index]]));
      const allow = flags.deny ? false : flags.allow;
      const args = { task_id, request_id, allow, answers, message: flags.message };
      const reply = await session.call("answer_task", args);
      if (flags.json) printJson(reply.answer);
      else printBrief(reply.data);
    });
}

export function resume(program: CliCommand): void {
  program
    .subcommand(
      "resume [tasks...]",
      "continue what a crash, a stop or a reboot interrupted, and land it as planned",
      ["resume", "resume && claude-orchestrator wait", "resume t3f2"],
    )
    .option("-a, --all", "in every project, as from a folder that is none")
    .option("--json", "print the new tasks as JSON")
    .sessionAction(async (session, task_ids: string[], { json, all }: JsonFlag & { all?: boolean }) => {
      const resumed = await session.ask("resume", { task_ids, all });
      const { tasks, landings, waiting, billing } = resumed;
      const refused = resumed.refused.map(({ task_id, error }) => ({
        task_id,
        error: { code: error.code, message: factInWords(error, task_id) },
      }));
      handOver(
        homePath(),
        tasks.map(({ resumed_from }) => resumed_from),
        [...tasks.map(({ task_id }) => task_id), ...landings],
      );
      if (json) printJson({ ...resumed, refused });
      else {
        for (const { task_id, resumed_from, name } of tasks)
          out.line(`${task_id}  continues ${safe(labelOf({ id: resumed_from, name }))}`);
        for (const id of landings) out.line(`${id}  lands the plan once they are done`);
        for (const id of waiting) out.line(`${id}  was waiting, and goes on`);
        if (billing) err.line(billingText(billing));
        for (const { task_id, error } of refused) err.line(`${task_id}  ${safe(error.message)}`, "red");
        if ([tasks, landings, waiting, refused].flat().length === 0)
          err.line(
            all
              ? "Nothing was interrupted."
              : "Nothing in this project was interrupted; --all looks in every project.",
          );
      }
      return refused.length > 0 ? EXIT.failed : EXIT.ok;
    });
}
