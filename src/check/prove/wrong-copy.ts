import type { Finding, TaskEvent } from "../../task/events.js";
import { checkOf } from "../../task/state.js";
import type { Comparison } from "../../work/comparison.js";
import type { CheckRun } from "../check-run.js";
import { trial } from "./trial.js";

const PROSE = /\.(md|rst|txt|adoc)$|(^|\/)(docs?\/|LICENSE|\.gitignore$)/;

/** A last line that fails whatever loads the file, and that a linter or a compiler lets pass. */
const TRIPWIRES: [file: RegExp, line: string][] = [
  [/\.py$/, 'raise RuntimeError("loaded")'],
  [/\.[cm]?[jt]sx?$/, 'throw new Error("loaded");'],
];

const isBelow = (folder: string, path: string): boolean =>
  folder === "" || path === folder || path.startsWith(`${folder}/`) || path === `${folder}.py`;

/**
 * The links by which the check ran on the user's copy of files that the task changed.
 * `needsCode`: the check is known to fail without the changes to `code`.
 */
export async function* wrongCopies(
  run: CheckRun,
  comparison: Comparison,
  code: string[],
  needsCode: boolean,
): AsyncGenerator<TaskEvent, Finding[]> {
  const links = await run.worktree?.linksBack(run, checkOf(run.task.state) ?? "");
  const programs = code.filter((path) => !PROSE.test(path));
  const findings: Finding[] = [];
  for (const { text, reaches } of links ?? []) {
    const inDoubt = programs.filter((path) => reaches.some((to) => isBelow(to, path)));
    if (inDoubt.length === 0 || (needsCode && inDoubt.length === programs.length)) continue;
    // The worktree's copy may come first all the same, as under `python -m`.
    const wired = await withTripwires(comparison, inDoubt);
    const isUnloaded =
      wired.size > 0 ? (yield* trial(run, comparison, "tripwire", [], wired))?.code === 0 : !needsCode;
    if (isUnloaded) findings.push({ kind: "wrong_copy", detail: text });
  }
  return findings;
}

async function withTripwires(comparison: Comparison, paths: string[]): Promise<Map<string, string>> {
  const texts = new Map<string, string>();
  for (const path of paths) {
    const line = TRIPWIRES.find(([file]) => file.test(path))?.[1];
    const text = line && (await comparison.read("new", path));
    if (text !== undefined) texts.set(path, `${text}\n${line}\n`);
  }
  return texts;
}
