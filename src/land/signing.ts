// Signing the commits that landings made, if the user's own are signed. Nobody may be there to answer a prompt.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { makePrivateFolder } from "../system/disk.js";
import type { Fact } from "../system/fact.js";
import { messageOf } from "../system/failure.js";
import type { Git } from "../system/git/git.js";
import { copyCommit, treeOf } from "../system/git/repository.js";
import { MARKER_VARIABLE } from "../system/process/environment.js";
import { oneLine, shellWord } from "../system/text.js";

// For a signer that asks in a window of its own, or waits for a touch.
const SIGNING_MS = 20_000;

export interface Signing {
  /** The new id of each commit that was signed. */
  signed: Map<string, string>;
  /** Why the key could not be used. Nothing is signed then. */
  problem?: string;
  warnings: Fact[];
}

/** A git whose signing fails where it would ask for a passphrase. */
async function withoutPrompts(git: Git, scratch: string): Promise<Git> {
  const named = await git.fields(["config", "-z", "--get-regexp", "^gpg\\.(openpgp\\.)?program$"], {
    accept: [1],
  });
  const key = named.at(-1)?.split("\n")[0];
  const program = key ? await git.line(["config", "--path", key]) : "gpg";
  // Git passes gpg no flags of ours, and gpg reads none from its environment.
  const wrapper = join(makePrivateFolder(scratch), "gpg");
  const script = `#!/bin/sh\nexec ${shellWord(program)} --batch --no-tty --pinentry-mode error "$@"\n`;
  await writeFile(wrapper, script, { mode: 0o700 });
  return git.andSettings([["gpg.openpgp.program", wrapper]]).with({
    SSH_ASKPASS_REQUIRE: "never",
    DISPLAY: undefined,
    WAYLAND_DISPLAY: undefined,
    // If gpg starts the user's agent, that is not ours to end.
    [MARKER_VARIABLE]: undefined,
  });
}

/**
 * Signs the commits at the end of `tip` that are ours, and that no remote, tag or other branch has. Only their ids
 * change, so what passed the checks still has. `git` commits in the user's name.
 */
export async function signOurs(
  git: Git,
  scratch: string,
  { branch, tip, fork }: { branch: string; tip: string; fork: string },
  isOurs: (commit: string) => boolean,
): Promise<Signing> {
  const signed = new Map<string, string>();
  if ((await git.line(["config", "--type=bool", "commit.gpgsign"], { accept: [1] })) !== "true")
    return { signed, warnings: [] };
  const elsewhere = [fork, `--exclude=${branch}`, "--branches", "--remotes", "--tags"];
  const commits = await git.lines(["rev-list", "--first-parent", "--reverse", tip, "--not", ...elsewhere]);
  const unsigned: string[] = [];
  for (const commit of commits.filter(isOurs)) {
    const [headers = ""] = (await git.line(["cat-file", "commit", commit])).split("\n\n", 1);
    if (!/^gpgsig/m.test(headers)) unsigned.push(commit);
  }
  const free = commits.slice(commits.findLastIndex((commit) => !isOurs(commit)) + 1);
  const warnings = unsigned
    .slice(0, 1)
    .filter((commit) => !free.includes(commit))
    .map((commit) => ({
      code: "unsigned",
      cause: `${branch} has unsigned commits under one of yours, which is never rewritten. To sign them, run: git rebase --force-rebase --rebase-merges ${commit.slice(0, 12)}~ ${shellWord(branch)}`,
    }));
  const first = free.findIndex((commit) => unsigned.includes(commit));
  if (first < 0) return { signed, warnings };

  const signer = await withoutPrompts(git, scratch);
  let parent = `${free[first]}^`;
  for (const commit of free.slice(first)) {
    const [tree, limit] = [await treeOf(git, commit), AbortSignal.timeout(SIGNING_MS)];
    try {
      parent = await copyCommit(signer.until(limit), commit, tree, parent, { isSigned: true });
    } catch (error) {
      const said = messageOf(error).replace(`git commit-tree failed in ${git.cwd}: `, "");
      const problem = limit.aborted ? "The program that signs did not answer." : oneLine(said, 300);
      return { signed: new Map(), problem, warnings };
    }
    signed.set(commit, parent);
  }
  return { signed, warnings };
}

export const unsignedFact = (branch: string, problem: string): Fact => ({
  code: "key_locked",
  cause: `The commits on ${branch} are not signed, since your key was locked or could not be used. Unlock it, and land again to sign them.`,
  quote: problem,
  next: [{ do: "land", branch }],
});
