import { escapeControls } from "../../client/format.js";
import { withSpilled } from "../../client/session.js";
import { GUARDS } from "../../task/status.js";
import { plural } from "../../task/wording.js";
import type { Answers } from "../../wire/answers.js";
import { collect, EXIT, type CliCommand, type JsonFlag } from "../command.js";
import { out, printJson, safe } from "../terminal.js";

interface Flags extends JsonFlag {
  exclude?: string[];
  onConflict?: string;
  accept?: string[];
  dryRun?: boolean;
  force?: boolean;
}

export function printFiles(
  heading: string,
  { files = [], conflicts = [], warnings = [], note }: Partial<Answers["merge_task"]>,
  color: "green" | "yellow" = "green",
): void {
  if (conflicts.length > 0) out.line(`Conflicts in ${plural(conflicts.length, "file")}:`, "red");
  else out.line(heading, color);
  for (const path of [...files, ...conflicts]) out.line(`  ${escapeControls(path)}`);
  for (const text of warnings) out.line(safe(text), "yellow");
  if (note) out.line(safe(note));
}

export function merge(program: CliCommand): void {
  program
    .subcommand("merge <task>", "bring a worktree task's changes into your files, uncommitted", [
      "merge t3f2",
      "merge t3f2 --dry-run",
      "merge t3f2 --exclude package-lock.json --on-conflict resolve",
    ])
    .option("--exclude <glob>", "leave these files out; may be repeated", collect)
    .option("--on-conflict <refuse|resolve>", "resolve hands a conflict to the subagent")
    .option("-n, --dry-run", "only say what it would do")
    .option("--accept <guard>", `waive one of ${GUARDS.join(", ")}; may be repeated`, collect)
    .option("-f, --force", "even if it did not complete, or the branch has changed")
    .jsonOption()
    .sessionAction(async (session, id: string, { json, onConflict, dryRun, ...flags }: Flags) => {
      const answer = await session.call("merge_task", {
        task_id: id,
        on_conflict: onConflict,
        dry_run: dryRun,
        ...flags,
      });
      const whole = withSpilled(answer);
      const { merged, already_merged, files = [], conflicts, task_id: resolver } = whole;
      if (json) printJson(answer);
      else {
        printFiles(
          already_merged
            ? merged
              ? "Nothing left to merge."
              : "Its work is missing from your files."
            : `${dryRun ? "Would merge" : "Merged"} ${plural(files.length, "file")}.`,
          whole,
          already_merged && !merged ? "yellow" : "green",
        );
        if (resolver)
          out.line(`  claude-orchestrator wait ${resolver} && claude-orchestrator merge ${resolver}`);
      }
      return merged || (dryRun && !conflicts) ? EXIT.ok : EXIT.failed;
    });
}
