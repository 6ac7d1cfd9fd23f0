import { withSpilled } from "../../client/session.js";
import { plural } from "../../task/wording.js";
import { EXIT, type CliCommand, type JsonFlag } from "../command.js";
import { printJson } from "../terminal.js";
import { printFiles } from "./merge.js";

export function undo(program: CliCommand): void {
  program
    .subcommand("undo <task>", "take a task's merge, or its work in place, back out of your files", [
      "undo t3f2",
    ])
    .jsonOption()
    .sessionAction(async (session, id: string, { json }: JsonFlag) => {
      const answer = await session.call("undo_merge", { task_id: id });
      const whole = withSpilled(answer);
      if (json) printJson(answer);
      else printFiles(`Undid its changes to ${plural(whole.files?.length ?? 0, "file")}.`, whole);
      return answer.undone ? EXIT.ok : EXIT.failed;
    });
}
