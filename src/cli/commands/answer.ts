import { Option } from "commander";
import { withSpilled } from "../../client/session.js";
import { Refusal } from "../../task/failure.js";
import { plural } from "../../task/wording.js";
import { collect, type CliCommand, type JsonFlag } from "../command.js";
import { printBrief, requestLines } from "../report.js";

interface Flags extends JsonFlag {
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
    .sessionAction(async (session, id: string, requestId: string | undefined, flags: Flags) => {
      const { task_id, status, request } = withSpilled(
        await session.call("get_task_status", { task_id: id }),
      );
      // Without its id, "allow" could land on a request that the person has never seen.
      if (requestId === undefined)
        throw request
          ? new Refusal(
              "invalid_argument",
              [
                "Name the request, so that the answer cannot reach another.",
                ...requestLines(task_id, request),
              ].join("\n"),
            )
          : new Refusal("invalid_state", `Task ${task_id} is ${status}, and asks nothing.`);
      const questions = request?.type === "question" && request.id === requestId ? request.questions : [];
      if (flags.answer && questions.length > 0 && flags.answer.length !== questions.length)
        throw new Refusal(
          "invalid_argument",
          `It asks ${plural(questions.length, "question")}. Pass --answer once for each.`,
        );
      const answers =
        flags.answer &&
        Object.fromEntries(questions.map(({ question }, index) => [question, flags.answer?.[index]]));
      const allow = flags.deny ? false : flags.allow;
      const reply = { task_id, request_id: requestId, allow, answers, message: flags.message };
      printBrief(await session.call("answer_task", reply), flags);
    });
}
