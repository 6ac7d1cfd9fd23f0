// The one shell line that hands a branch over. The user types it: we push nothing.
import type { Git } from "../system/git/git.js";
import { pushRemoteIn, remoteConfig, remotesIn } from "../system/git/remotes.js";
import { contains, currentBranch } from "../system/git/repository.js";
import type { Environment } from "../system/process/environment.js";
import { findExecutable, pathFolders } from "../system/process/executables.js";
import { shellWord } from "../system/text.js";
import { idsNamed } from "../work/branch-state.js";
import { hasTakenIn } from "../work/on-branch.js";
import { ourCommand } from "./caller.js";

export interface Push {
  /** Absent if the repository has none, and the command is then a merge. */
  remote?: string;
  /** The remote had this tip when it was last heard from. */
  isPushed: boolean;
  /** How many commits of the user's own branch a push would publish with it. */
  publishes?: number;
  /** Absent if the remote's branch has work that this one lacks. */
  command?: string;
}

interface Ready {
  name: string;
  tip: string;
  /** The user's branch, if it has a name. */
  base?: string;
  title: string;
}

const line = (...words: (string | false | undefined)[]): string => words.filter(Boolean).join(" ");
const either = (first: string, second: string): string => `{ ${first} || ${second}; }`;

/** `git@host:owner/repo.git` and `https://user:token@host/owner/repo` alike, without their credentials. */
const REMOTE_URL = /^(?:\w+:\/\/)?(?:[^@/]+@)?([\w.-]+)(?::\d+\/|[:/])(.+?)(?:\.git)?\/?$/;

/** The commands that open a request, and that renew the text of one that is open. */
function requestCommands(
  url: string,
  hasOtherRemotes: boolean,
  { name, base, title }: Ready,
  env: Environment,
): [open: string, renew: string] | undefined {
  const [, host = "", path] = REMOTE_URL.exec(url) ?? [];
  const program = /github/i.test(host) ? "gh" : /gitlab/i.test(host) ? "glab" : undefined;
  if (!program || !findExecutable(program, pathFolders(env))) return undefined;
  const [branch, titled] = [shellWord(name), `--title ${shellWord(title)}`];
  const text = `${ourCommand(env)} report --markdown --branch ${branch}`;
  const repo = hasOtherRemotes && `--repo ${shellWord(`https://${host}/${path}`)}`;
  const into = (flag: string): string | undefined => base && `${flag} ${shellWord(base)}`;
  if (program === "gh")
    return [
      line(text, "| gh pr create", repo, "--head", branch, into("--base"), titled, "--body-file -"),
      line(text, "| gh pr edit", branch, repo, "--body-file -"),
    ];
  const described = `--description "$(${text})"`;
  return [
    line(
      "glab mr create",
      repo,
      "--source-branch",
      branch,
      into("--target-branch"),
      titled,
      described,
      "--yes",
    ),
    line("glab mr update", branch, repo, described),
  ];
}

/** The commits that `tip` shares with `base`, and that the remote lacks. None counts if it was never heard from. */
async function unpushedUnder(git: Git, remote: string, tip: string, base: string): Promise<number> {
  const count = async (...revisions: string[]): Promise<number> =>
    Number(await git.line(["rev-list", "--count", ...revisions]));
  const theirs = `--remotes=${remote}`;
  if ((await count("--max-count=1", theirs)) === 0) return 0;
  return (await count(tip, "--not", theirs)) - (await count(tip, "--not", theirs, `refs/heads/${base}`));
}

export async function pushOf(git: Git, scratch: string, ready: Ready, env: Environment): Promise<Push> {
  const { name, tip, base } = ready;
  const config = await remoteConfig(git);
  const [remotes, remote] = [remotesIn(config), pushRemoteIn(config, name, base)];
  const basesRemote = remotes.find((other) => other === config.get(`branch.${base}.remote`));
  const branch = shellWord(name);
  if (remote === undefined) {
    const goBack = base && base !== (await currentBranch(git)) && `git switch ${shellWord(base)} &&`;
    return { isPushed: false, command: line(goBack, "git merge", branch) };
  }

  const refs = [name, base].map((one) => `refs/remotes/${remote}/${one}`);
  const [pushed, pushedBase] = await idsNamed(git, refs);
  let push = `git push -u ${shellWord(remote)} ${branch}`;
  if (pushed && pushed !== tip && !(await contains(git, tip, pushed))) {
    const wasOurTip = (await git.lines(["rev-list", "--walk-reflogs", `refs/heads/${name}`])).includes(
      pushed,
    );
    if (!wasOurTip && !(await hasTakenIn(git, scratch, tip, pushed))) return { remote, isPushed: false };
    // The user rewrote the old commits. If the remote has deleted the branch since, a lease would be refused.
    push = either(push, `${push} --force-with-lease=${branch}:${pushed.slice(0, 12)}`);
  }
  // From a fork, only the user knows where the request should go.
  const [open, renew] =
    ((basesRemote ?? remote) === remote &&
      requestCommands(
        config.get(`remote.${remote}.url`) ?? "",
        remotes.length > 1,
        { ...ready, base: pushedBase && base },
        env,
      )) ||
    [];
  const request = open && renew && pushed ? either(open, renew) : open;
  const publishes = base ? await unpushedUnder(git, remote, tip, base) : 0;
  return { remote, isPushed: pushed === tip, publishes, command: line(push, request && `&& ${request}`) };
}
