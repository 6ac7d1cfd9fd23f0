import type { Command } from "commander";
import { escapeControls } from "../../client/format.js";
import { withSpilled } from "../../client/session.js";
import { plural } from "../../task/text.js";
import { collect, EXIT, type JsonFlag, jsonOption, subcommand, withSession } from "../command.js";
import { out, printJson, safe } from "../terminal.js";

interface Flags extends JsonFlag {
  exclude?: string[];
  onConflict?: string;
  force?: boolean;
}

export function merge(program: Command): void {
  subcommand(program, "merge <task>", "bring a worktree task's changes into your files, uncommitted", [
    "merge t3f2",
    "merge t3f2 --exclude package-lock.json --on-conflict resolve",
  ])
    .option("--exclude <glob>", "leave these files out; may be repeated", collect)
    .option("--on-conflict <refuse|resolve>", "resolve hands a conflict to the subagent")
    .option("-f, --force", "even if it did not complete, or the branch has changed")
    .addOption(jsonOption())
    .action((id: string, { exclude, onConflict, force, json }: Flags) =>
      withSession(async (session) => {
        const answer = await session.call("merge_task", {
          task_id: id,
          exclude,
          on_conflict: onConflict,
          force,
        });
        const { merged, files = [], conflicts = [], task_id: resolver, note } = withSpilled(answer);
        if (json) printJson(answer);
        else {
          out.line(
            merged
              ? out.paint("green", `Merged ${plural(files.length, "file")}.`)
              : out.paint("red", `Conflicts in ${plural(conflicts.length, "file")}:`),
          );
          for (const path of [...files, ...conflicts]) out.line(`  ${escapeControls(path)}`);
          if (note) out.line(safe(note));
          if (resolver)
            out.line(`  claude-orchestrator wait ${resolver} && claude-orchestrator merge ${resolver}`);
        }
        return merged ? EXIT.ok : EXIT.failed;
      }),
    );
}
