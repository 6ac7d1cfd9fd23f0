import { readdirSync } from "node:fs";
import { join, posix } from "node:path";
import { PROJECT_FILE } from "../../daemon/settings/project-file.js";
import { Git } from "../../system/git/git.js";
import { statOf } from "../../system/git/raw-path.js";
import { enclosingRoot } from "../../system/git/repository.js";
import { someOf } from "../../system/text.js";
import type { TaskOptions } from "../../task/options.js";
import { INCLUDE_FILE } from "../../work/local-files.js";
import { choose, type Check } from "./choose.js";
import { readCi } from "./ci.js";
import { partsOf } from "./detect.js";
import type { Part } from "./found.js";

export interface Proposal {
  kinds: string[];
  defaults: TaskOptions;
  checks: Check[];
  /** A line for each reason for which something is not in `verify`. */
  leftOut: string[];
  /** The text of each file to write, by its name. */
  files: Map<string, string>;
  notes: string[];
}

const isEnvFile = (path: string): boolean =>
  /^\.env(\.(local|development|test)){0,2}$/.test(posix.basename(path));

/** With a short list on one line, as Prettier has it: the project's own check may look at this file. */
export const textOfFile = (defaults: TaskOptions): string =>
  `${JSON.stringify({ defaults }, null, 2)}\n`.replace(/^.*\[\n[^]*?^ *\],?$/gm, (list) => {
    const line = list.replace(/,\n +/g, ", ").replace(/\n +/g, "");
    return line.length <= 80 ? line : list;
  });

export const verifyOf = (checks: Check[]): TaskOptions["verify"] =>
  checks.length > 1 ? checks.map(({ command }) => command) : checks[0]?.command;

export async function propose(root: string): Promise<Proposal> {
  const isRepository = enclosingRoot(root) === root;
  const list = (...flags: string[]): Promise<string[]> =>
    Git.in(root, process.env).fields(["ls-files", "-z", "--others", "--exclude-standard", ...flags]);
  const [files, ignored] = isRepository
    ? await Promise.all([list("--cached"), list("--ignored", "--directory")])
    : [readdirSync(root), []];
  const ci = await readCi({ root, files });
  const parts = partsOf({ root, files, ci: ci.steps.map(({ command }) => command).join("\n") });
  const { checks, leftOut } = choose(parts, ci.steps);
  const all = (pick: (part: Part) => string | string[] | undefined): string[] => [
    ...new Set(parts.flatMap((part) => pick(part) ?? [])),
  ];
  const setup = all((part) => part.setup).join(" && ") || undefined;
  const reports = all((part) => part.report);
  const check = {
    verify: verifyOf(checks),
    test_report: reports.length > 1 ? `{${reports.join()}}` : reports[0],
  };
  const inputs = setup ? all((part) => part.inputs) : undefined;
  const defaults: TaskOptions = isRepository
    ? { isolation: "worktree", setup, setup_inputs: inputs, ...check, prove: true }
    : check;

  const proposal: Proposal = {
    kinds: parts.map(({ kind }) => kind),
    defaults,
    checks,
    leftOut: [...ci.skipped, ...leftOut],
    files: new Map([[PROJECT_FILE, textOfFile(defaults)]]),
    notes: [],
  };
  if (!isRepository)
    proposal.notes.push(
      "This is no git repository, so tasks work in your own files, with no worktree, setup or proof. Run git init to get those.",
    );
  const secrets = ignored.filter(isEnvFile);
  if (secrets.length === 0) return proposal;
  proposal.kinds.push(`an ignored ${someOf(secrets)}`);
  if (statOf(join(root, INCLUDE_FILE)))
    proposal.notes.push(`A worktree gets ${someOf(secrets)} only if your ${INCLUDE_FILE} names it.`);
  else {
    proposal.files.set(
      INCLUDE_FILE,
      secrets.map((path) => `/${path.replace(/[[*?\\]/g, "\\$&")}\n`).join(""),
    );
    proposal.notes.push(
      `${INCLUDE_FILE} has ${someOf(secrets)} copied into each worktree, where subagents can read it.`,
    );
  }
  return proposal;
}
