import { escapeControls } from "../../client/format.js";
import { withSpilled } from "../../client/session.js";
import { plural } from "../../task/text.js";
import { type CliCommand, collect, EXIT, type JsonFlag } from "../command.js";
import { out, printJson, safe } from "../terminal.js";

interface Flags extends JsonFlag {
  exclude?: string[];
  onConflict?: string;
  force?: boolean;
}

export function merge(program: CliCommand): void {
  program
    .subcommand("merge <task>", "bring a worktree task's changes into your files, uncommitted", [
      "merge t3f2",
      "merge t3f2 --exclude package-lock.json --on-conflict resolve",
    ])
    .option("--exclude <glob>", "leave these files out; may be repeated", collect)
    .option("--on-conflict <refuse|resolve>", "resolve hands a conflict to the subagent")
    .option("-f, --force", "even if it did not complete, or the branch has changed")
    .jsonOption()
    .sessionAction(async (session, id: string, { exclude, onConflict, force, json }: Flags) => {
      const answer = await session.call("merge_task", {
        task_id: id,
        exclude,
        on_conflict: onConflict,
        force,
      });
      const { merged, files = [], conflicts = [], task_id: resolver, note } = withSpilled(answer);
      if (json) printJson(answer);
      else {
        if (merged) out.line(`Merged ${plural(files.length, "file")}.`, "green");
        else out.line(`Conflicts in ${plural(conflicts.length, "file")}:`, "red");
        for (const path of [...files, ...conflicts]) out.line(`  ${escapeControls(path)}`);
        if (note) out.line(safe(note));
        if (resolver)
          out.line(`  claude-orchestrator wait ${resolver} && claude-orchestrator merge ${resolver}`);
      }
      return merged ? EXIT.ok : EXIT.failed;
    });
}
