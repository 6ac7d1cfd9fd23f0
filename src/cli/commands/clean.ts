import { plural } from "../../task/wording.js";
import { CLEAN_METHOD } from "../../wire/resources.js";
import type { CliCommand } from "../command.js";
import { out } from "../terminal.js";

export function clean(program: CliCommand): void {
  program
    .subcommand("clean", "remove the prepared worktrees that are kept for reuse; no task's work is touched", [
      "clean",
    ])
    .sessionAction(async (session) => {
      const { removed } = (await session.request(CLEAN_METHOD, {})) as { removed: number };
      out.line(`Removed ${plural(removed, "prepared worktree")}.`);
    });
}
