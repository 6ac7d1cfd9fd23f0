import { readdirSync } from "node:fs";
import { join, posix } from "node:path";
import { PROJECT_FILE } from "../../daemon/settings/project-file.js";
import { Git } from "../../system/git/git.js";
import { statOf } from "../../system/git/raw-path.js";
import { enclosingRoot } from "../../system/git/repository.js";
import { someOf } from "../../system/text.js";
import type { TaskOptions } from "../../task/options.js";
import { INCLUDE_FILE } from "../../work/local-files.js";
import { partsOf } from "./detect.js";

export interface Proposal {
  kinds: string[];
  /** The text of each file to write, by its name. */
  files: Map<string, string>;
  notes: string[];
}

const isEnvFile = (path: string): boolean =>
  /^\.env(\.(local|development|test)){0,2}$/.test(posix.basename(path));

/** With a short list on one line, as Prettier has it: the project's own check may look at this file. */
const textOfFile = (defaults: TaskOptions): string =>
  `${JSON.stringify({ defaults }, null, 2)}\n`.replace(/^.*\[\n[^]*?^ *\],?$/gm, (list) => {
    const line = list.replace(/,\n +/g, ", ").replace(/\n +/g, "");
    return line.length <= 80 ? line : list;
  });

export async function propose(root: string): Promise<Proposal> {
  const isRepository = enclosingRoot(root) === root;
  const list = (...flags: string[]): Promise<string[]> =>
    Git.in(root, process.env).fields(["ls-files", "-z", "--others", "--exclude-standard", ...flags]);
  const [files, ignored] = isRepository
    ? await Promise.all([list("--cached"), list("--ignored", "--directory")])
    : [readdirSync(root), []];
  const parts = partsOf({ root, files });
  const joined = (option: "setup" | "verify"): string | undefined =>
    parts.flatMap((part) => part[option] ?? []).join(" && ") || undefined;
  const [setup, verify] = [joined("setup"), joined("verify")];
  const inputs = [...new Set(parts.flatMap((part) => part.inputs ?? []))];
  const defaults: TaskOptions = isRepository
    ? { isolation: "worktree", setup, setup_inputs: setup ? inputs : undefined, verify, prove: true }
    : { verify };

  const proposal: Proposal = {
    kinds: parts.map(({ kind }) => kind),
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
