import { handOver } from "../../hook/chat.js";
import { labelOf } from "../../task/row.js";
import { homePath } from "../../wire/home.js";
import { RESUME_METHOD, type Resumed } from "../../wire/resources.js";
import { EXIT, type CliCommand, type JsonFlag } from "../command.js";
import { err, out, printJson, safe } from "../terminal.js";

export function resume(program: CliCommand): void {
  program
    .subcommand(
      "resume [tasks...]",
      "continue what a crash or a reboot interrupted, and land it as planned",
      ["resume", "resume && claude-orchestrator wait", "resume t3f2"],
    )
    .option("--json", "print the new tasks as JSON")
    .sessionAction(async (session, task_ids: string[], { json }: JsonFlag) => {
      const answer = (await session.request(RESUME_METHOD, { task_ids })) as Resumed;
      const { tasks, landings, refused } = answer;
      handOver(
        homePath(),
        tasks.map(({ resumed_from }) => resumed_from),
        [...tasks.map(({ task_id }) => task_id), ...landings],
      );
      if (json) printJson(answer);
      else {
        for (const { task_id, resumed_from, name } of tasks)
          out.line(`${task_id}  continues ${safe(labelOf({ id: resumed_from, name }))}`);
        for (const id of landings) out.line(`${id}  lands the plan once they are done`);
        for (const { task_id, error } of refused) err.line(`${task_id}  ${safe(error.message)}`, "red");
        if (tasks.length + refused.length === 0) err.line("Nothing in this project was interrupted.");
      }
      return refused.length > 0 ? EXIT.failed : EXIT.ok;
    });
}
