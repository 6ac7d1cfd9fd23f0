import { retryOnDisconnect, withSpilled } from "../../client/session.js";
import type { Answers } from "../../wire/answers.js";
import { EXIT, numberLike, type CliCommand, type JsonFlag } from "../command.js";
import { exitCodeOf, printSummary, requestLines, wholeResult } from "../report.js";
import { err, out, printJson } from "../terminal.js";

interface Flags extends JsonFlag {
  any?: boolean;
  timeout?: number;
}

const seconds = numberLike(/^\d+(\.\d+)?$/, "a number of seconds");

export function wait(program: CliCommand): void {
  program
    .subcommand("wait [tasks...]", "wait for tasks to end; by default this project's", [
      "wait",
      "wait t3f2 t9a1 --any",
      "wait t3f2 --timeout 600 && echo done",
    ])
    .option("--any", "return when the first has ended")
    .option("--timeout <seconds>", "give up after this long", seconds)
    .jsonOption()
    .sessionAction(async (session, ids: string[], { any, timeout = Infinity, json }: Flags) => {
      const deadline = Date.now() + timeout * 1000;
      let answer: Answers["wait_for_tasks"];
      let task_ids = ids;
      do {
        const timeout_seconds = Math.max(0, Math.min(45, (deadline - Date.now()) / 1000));
        answer = await retryOnDisconnect(() =>
          session.call("wait_for_tasks", { task_ids, until: any ? "any" : "all", timeout_seconds }),
        );
        task_ids = withSpilled(answer).tasks.map(({ task_id }) => task_id);
      } while (answer.timed_out && Date.now() < deadline);

      const tasks = withSpilled(answer).tasks.map((task) => withSpilled(task));
      if (json) printJson(answer);
      else if (tasks.length === 0) err.line("Nothing to wait for.");
      else
        for (const listed of tasks) {
          // A person has room for what the answer left out.
          const task = listed.more || listed.reported ? await wholeResult(session, listed.task_id) : listed;
          printSummary(task, out);
          if (task.request) out.lines(requestLines(task.task_id, task.request));
        }
      if (answer.timed_out) return EXIT.timedOut;
      const codes = tasks
        .filter(({ status }) => status !== "running" && status !== "queued")
        .map(({ status }) => exitCodeOf(status));
      return Math.max(EXIT.ok, ...codes);
    });
}
