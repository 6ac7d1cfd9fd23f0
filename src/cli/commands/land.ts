import { GUARDS } from "../../task/status.js";
import { collect, type CliCommand, type JsonFlag } from "../command.js";
import { followToEnd } from "../follow.js";

interface Flags extends JsonFlag {
  branch?: string;
  verify?: string;
  onFailure?: string;
  accept?: string[];
  dryRun?: boolean;
  detach?: boolean;
}

export function land(program: CliCommand): void {
  program
    .subcommand(
      "land [tasks...]",
      "check tasks' work together, and land what passes; by default all that is ready",
      ["land --branch night", "land parser export --on-failure fix"],
    )
    .option("-b, --branch <name>", "as commits on this branch; default: uncommitted, in your files")
    .option("--verify <command>", "default: the project's, else each check of the tasks")
    .option("--on-failure <hold|fix>", "fix hands a conflict or a break to its subagent")
    .option("--accept <guard>", `waive one of ${GUARDS.join(", ")}; may be repeated`, collect)
    .option("-n, --dry-run", "check, but write nothing")
    .option("-d, --detach", "print its id and return at once")
    .jsonOption()
    .sessionAction(
      async (session, task_ids: string[], { json, detach, onFailure, dryRun, ...flags }: Flags) => {
        const started = await session.call("land_tasks", {
          task_ids,
          on_failure: onFailure,
          dry_run: dryRun,
          ...flags,
        });
        return followToEnd(session, started, { json, detach });
      },
    );
}
