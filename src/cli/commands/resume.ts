import { billingText } from "../../client/format.js";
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
    .option("-a, --all", "in every project, as from a folder that is none")
    .option("--json", "print the new tasks as JSON")
    .sessionAction(async (session, task_ids: string[], { json, all }: JsonFlag & { all?: boolean }) => {
      const answer = (await session.request(RESUME_METHOD, { task_ids, all })) as Resumed;
      const { tasks, landings, waiting = [], billing, refused } = answer;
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
