// The commands that show a task's changes, bring them into the user's files, and take them out again.
import type { Reply } from "../../api/tools/index.js";
import { escapeControls, patchLines } from "../../dashboard/format.js";
import { plural } from "../../system/text.js";
import { EXIT, type CliCommand } from "../command.js";
import { err, out, safe, table } from "../terminal.js";
import { toolCommand } from "../tool-command.js";
import { factInWords } from "../words.js";

const COLOURS = { file: "bold", hunk: "cyan", added: "green", removed: "red", context: undefined } as const;

export const diff = (program: CliCommand): unknown =>
  toolCommand(program, {
    tool: "get_task_diff",
    usage: "diff <task> [paths...]",
    summary: "show a task's changes",
    examples: ["diff t3f2", "diff t3f2 --scope merge", "diff t3f2 --stat", "diff t3f2 src/ > part.patch"],
    print({ task, files, note, alsoMerges, conflicts = [], warnings }, { stat }: { stat?: boolean }) {
      if (note) err.line(safe(factInWords(note, task)), "dim");
      if (alsoMerges)
        err.line(
          `A merge would bring ${plural(alsoMerges, "more file")}; --scope merge shows all of it.`,
          "yellow",
        );
      for (const path of conflicts) err.line(safe(`  ${path}`), "yellow");
      for (const fact of warnings) err.line(safe(factInWords(fact, task)), "yellow");
      if (stat) {
        const rows = files.map(({ path, change, added, removed }) => [
          change,
          added === undefined ? "binary" : `+${added} -${removed}`,
          escapeControls(path),
        ]);
        return out.lines(table(rows));
      }
      // A line's own CR stays, so that the patch of a CRLF file still applies.
      for (const { part, text } of patchLines(files.map(({ patch }) => patch).join("")))
        out.line(
          out.paint(COLOURS[part], escapeControls(text.replace(/\r$/, ""))) +
            (text.endsWith("\r") ? "\r" : ""),
        );
    },
  }).option("--stat", "only list the files");

type Written = Omit<Reply<"undo_merge">["data"], "undone">;

function printFiles(
  heading: string,
  { task, files = [], conflicts = [], warnings = [], note }: Written,
  isGood = true,
): void {
  if (conflicts.length > 0) out.line(`Conflicts in ${plural(conflicts.length, "file")}:`, "red");
  else out.line(heading, isGood ? "green" : "yellow");
  for (const path of [...files, ...conflicts]) out.line(`  ${escapeControls(path)}`);
  for (const fact of warnings) out.line(safe(factInWords(fact, task)), "yellow");
  if (note) out.line(safe(factInWords(note, task)));
}

export const merge = (program: CliCommand): unknown =>
  toolCommand(program, {
    tool: "merge_task",
    usage: "merge <task>",
    summary: "bring a worktree task's changes into your files, uncommitted",
    examples: [
      "merge t3f2",
      "merge t3f2 --dry-run",
      "merge t3f2 --exclude package-lock.json --on-conflict resolve",
    ],
    print(data) {
      const { merged, already_merged, dry_run, files = [] } = data;
      if (!already_merged)
        printFiles(`${dry_run ? "Would merge" : "Merged"} ${plural(files.length, "file")}.`, data);
      else
        printFiles(merged ? "Nothing left to merge." : "Its work is missing from your files.", data, merged);
    },
    exitCode: ({ merged, dry_run, conflicts }) => (merged || (dry_run && !conflicts) ? EXIT.ok : EXIT.failed),
  });

export const undo = (program: CliCommand): unknown =>
  toolCommand(program, {
    tool: "undo_merge",
    usage: "undo <task>",
    summary: "take a task's merge, or what it did in place, back out of your files",
    examples: ["undo t3f2"],
    print: (data) => printFiles(`Undid its changes to ${plural(data.files?.length ?? 0, "file")}.`, data),
    exitCode: ({ undone }) => (undone ? EXIT.ok : EXIT.failed),
  });
