import { escapeControls, patchLines } from "../../client/format.js";
import { withSpilled } from "../../client/session.js";
import { plural } from "../../task/wording.js";
import type { CliCommand, JsonFlag } from "../command.js";
import { err, out, printJson, safe, table } from "../terminal.js";

const COLOURS = { file: "bold", hunk: "cyan", added: "green", removed: "red", context: undefined } as const;

export function diff(program: CliCommand): void {
  program
    .subcommand("diff <task> [paths...]", "show a task's changes", [
      "diff t3f2",
      "diff t3f2 --scope merge",
      "diff t3f2 --stat",
      "diff t3f2 src/ > part.patch",
    ])
    .option("--scope <own|merge>", "merge shows exactly what a merge would write now")
    .option("--stat", "only list the files")
    .option("--offset <n>", "with --json: an earlier next_offset")
    .jsonOption()
    .sessionAction(
      async (
        session,
        id: string,
        paths: string[],
        { stat, json, offset, scope }: JsonFlag & { stat?: boolean; offset?: string; scope?: string },
      ) => {
        const first = await session.call("get_task_diff", { task_id: id, scope, paths, offset });
        if (json) return printJson(first);
        const { note, also_merges: more, conflicts = [], warnings = [] } = withSpilled(first);
        if (note) err.line(safe(note), "dim");
        if (more)
          err.line(
            `A merge would bring ${plural(more, "more file")}; --scope merge shows all of it.`,
            "yellow",
          );
        for (const text of [...conflicts.map((path) => `  ${path}`), ...warnings])
          err.line(safe(text), "yellow");
        if (stat) {
          const rows = (withSpilled(first).files ?? []).map(({ path, change, added, removed }) => [
            change,
            added === undefined ? "binary" : `+${added} -${removed}`,
            escapeControls(path),
          ]);
          return out.lines(table(rows));
        }
        let { patch, next_offset: next } = first;
        while (next !== undefined) {
          const page = await session.call("get_task_diff", { task_id: id, scope, paths, offset: next });
          patch += page.patch;
          next = page.next_offset;
        }
        // A line's own CR stays, so that the patch of a CRLF file still applies.
        for (const { part, text } of patchLines(patch))
          out.line(
            out.paint(COLOURS[part], escapeControls(text.replace(/\r$/, ""))) +
              (text.endsWith("\r") ? "\r" : ""),
          );
      },
    );
}
