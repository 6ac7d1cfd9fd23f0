import type { Finding } from "../../task/events.js";
import type { Procedure } from "../../task/procedure.js";
import type { Comparison } from "../../work/comparison.js";
import type { CheckRun } from "../check-run.js";
import { hasPassed } from "../result.js";
import { checkWithOld } from "../with-old.js";

const PROSE = /\.(md|rst|txt|adoc)$|(^|\/)(docs?\/|LICENSE|\.gitignore$)/;

/** A line to append that crashes any program which loads the file, and that linters and compilers accept. */
const TRIPWIRES: [file: RegExp, line: string][] = [
  [/\.py$/, 'raise RuntimeError("loaded")'],
  [/\.[cm]?[jt]sx?$/, 'throw new Error("loaded");'],
];

const isBelow = (folder: string, path: string): boolean =>
  folder === "" || path === folder || path.startsWith(`${folder}/`) || path === `${folder}.py`;

/**
 * Finds the cases in which the tests imported the user's checkout instead of the task's.
 * `needsCode`: the check is known to fail without the changes to `code`.
 */
export async function* wrongCopies(
  run: CheckRun,
  comparison: Comparison,
  { code, scripts }: { code: string[]; scripts: string[] },
  needsCode: boolean,
): Procedure<Finding[]> {
  const links = await run.worktree?.linksBack(run, scripts.join("\n"));
  const programs = code.filter((path) => !PROSE.test(path));
  const findings: Finding[] = [];
  for (const { text, reaches } of links ?? []) {
    const inDoubt = programs.filter((path) => reaches.some((to) => isBelow(to, path)));
    if (inDoubt.length === 0 || (needsCode && inDoubt.length === programs.length)) continue;
    // The tests may load the worktree's copy despite the link, as under `python -m`. The appended line shows which.
    const wired = await withTripwires(comparison, inDoubt);
    const mix = { name: "tripwire" as const, scripts, old: [], texts: wired, shouldFail: true };
    const tripped = wired.size > 0 ? yield* checkWithOld(run, comparison, mix) : undefined;
    const isUnloaded = tripped ? hasPassed(tripped) : !needsCode;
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
