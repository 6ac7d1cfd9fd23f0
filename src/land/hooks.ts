// The user's pre-commit and commit-msg hooks judge each commit before the checks do.
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { gistOf } from "../check/output-digest.js";
import type { CommandResult } from "../check/result.js";
import { isDirect } from "../system/disk.js";
import { statOf } from "../system/git/raw-path.js";
import { commitTree, type Repository } from "../system/git/repository.js";
import { changedPaths, takeFrom } from "../system/git/trees.js";
import { oneLine } from "../system/text.js";
import { FIXABLE, type Hook } from "../task/landing.js";
import type { Procedure } from "../task/procedure.js";
import { checkoutAt, type Checkout } from "../work/checkout.js";
import { askOwn, filesOnDisk } from "../work/read-work.js";
import { copyHooks, stageFor, type UsersHooks } from "../work/users-hooks.js";
import { subjectOf } from "./message.js";
import type { Messages } from "./own-commits.js";
import type { CommandRunner, Hold, Layer, Version } from "./port.js";

const MESSAGE_FILE = ".git/COMMIT_EDITMSG";
const MAX_MESSAGE_BYTES = 64 * 1024;
const QUOTE_LENGTH = 1500;

// A hook that starts a tool only for some files, as lint-staged does, passes without the work and exits with 1.
const LACKS_SOMETHING = /\bspawn \S+ ENOENT|\[ENOENT\]|^The sandbox denied: /m;

export interface Judging {
  repo: Repository;
  scratch: string;
  hooks: UsersHooks;
  branch: string;
  runner: CommandRunner;
}

/** `hook` is absent if `setup` failed. */
interface Refused {
  hook?: Hook;
  result: CommandResult;
  message?: string;
}

/** The layer as the hooks leave it, with the first of the messages that they accept, or else why they refuse it. */
export async function* judgeCommit(
  judging: Judging,
  onto: Version,
  layer: Layer,
  messages: Messages,
): Procedure<(Version & { message: string }) | Hold> {
  const outcome = yield* tryCommit(judging, onto, layer, messages);
  if (!("result" in outcome)) return outcome;

  const { hook, result, message = "" } = outcome;
  const what = hook ? `The ${hook} hook` : `The hooks need setup, and ${oneLine(result.script, 80)}`;
  const hold = { code: "breaks_check", hook, quote: gistOf(result.output, QUOTE_LENGTH) } as const;
  const notItsFault = (why: string, output = result.output): Hold => ({
    ...hold,
    cause: `${what} ${why}, so the task is not to blame. Mend that, and land again.`,
    quote: gistOf(output, QUOTE_LENGTH),
  });
  if (hook && result.code === undefined) return notItsFault(result.ending);
  if (hook && (result.unusable || LACKS_SOMETHING.test(result.output)))
    return notItsFault("cannot run in a worktree, which has only what setup installs");

  const only = new Map([...judging.hooks.commands].filter(([name]) => name === hook));
  const without = { ...judging, hooks: { ...judging.hooks, commands: only } };
  const alone = yield* tryCommit(without, onto, onto, await usualMessages(judging, onto));
  if ("result" in alone)
    return notItsFault(
      hook === "commit-msg" ? "refuses the project's latest messages too" : "fails without this work too",
      alone.result.output,
    );
  const refusal =
    hook === "commit-msg"
      ? `refuses the message "${oneLine(subjectOf(message), 100)}"`
      : hook
        ? "refuses it"
        : "fails with it";
  return { ...hold, cause: `${what} ${refusal}.`, ...FIXABLE };
}

/** Messages of which a working hook accepts one. The first is for a history that is older than the hook. */
async function usualMessages({ repo }: Judging, { commit }: Version): Promise<Messages> {
  const flags = ["-z", "-3", "--no-merges", "--no-show-signature", "--format=%B"];
  return ["fix: handle an empty list", ...(await repo.git.fields(["log", ...flags, commit]))];
}

async function* tryCommit(
  judging: Judging,
  onto: Version,
  wanted: Version,
  messages: Messages,
): Procedure<(Version & { message: string }) | Refused> {
  const { repo, hooks, branch, runner } = judging;
  const folder = yield* runner.prepare(wanted);
  if (typeof folder !== "string") return { result: folder };
  const checkout = checkoutAt(repo, folder);
  let version = wanted;
  const stage = async (): Promise<void> => {
    await copyHooks(checkout, hooks);
    await stageFor(checkout, hooks, { branch, head: onto.commit, staged: version.commit });
  };

  const [preCommit, commitMsg] = [hooks.commands.get("pre-commit"), hooks.commands.get("commit-msg")];
  // As with a check, a failure counts if it happens twice. Some formatters fail whenever they change a file.
  for (let run = 1; preCommit; run++) {
    await stage();
    const before = await filesIn(judging, checkout, version);
    const result = yield* runner.runHook(`git ${preCommit}`, folder, { isAlone: run > 1 });
    version = await withChanges(judging, checkout, onto, version, before);
    if (result.passed) break;
    if (run > 1 || result.unusable || result.code === undefined) return { hook: "pre-commit", result };
  }
  if (!commitMsg) return { ...version, message: messages[0] };

  const file = join(folder, MESSAGE_FILE);
  for (let at = 0; ; at++) {
    const message = messages[at] ?? "";
    await stage();
    await writeFile(file, `${message}\n`);
    const result = yield* runner.runHook(`git ${commitMsg} -- ${MESSAGE_FILE}`, folder, { isAlone: false });
    if (result.passed) return { ...version, message: (await editedMessage(folder, file)) || message };
    if (at + 1 === messages.length || result.code === undefined)
      return { hook: "commit-msg", result, message };
  }
}

/** A hook may add to the message, as Gerrit's does. */
async function editedMessage(folder: string, file: string): Promise<string | undefined> {
  const stat = isDirect(folder, file) ? statOf(file) : undefined;
  return stat?.isFile() && stat.size <= MAX_MESSAGE_BYTES ? (await readFile(file, "utf8")).trim() : undefined;
}

const filesIn = async ({ scratch }: Judging, checkout: Checkout, { commit }: Version): Promise<string> =>
  (await filesOnDisk(checkout, scratch, { visible: commit })).files;

/** Adds what the hook staged, and what it changed in the work's own files. `before` is the files as it found them. */
async function withChanges(
  judging: Judging,
  checkout: Checkout,
  onto: Version,
  version: Version,
  before: string,
): Promise<Version> {
  const { repo, scratch, hooks } = judging;
  const after = await filesIn(judging, checkout, version);
  if (after === before) return version;
  const flags = ["--cached", "--name-only", "--no-renames", "--ignore-submodules", "-z"];
  const staged = await askOwn(checkout, (own) => own.fields(["diff-index", ...flags, version.tree]));
  const taken = new Set([...(staged ?? []), ...(await changedPaths(repo.git, onto.tree, version.tree))]);
  const changed = new Set(await changedPaths(repo.git, before, after));
  const isCopied = (path: string): boolean => hooks.copied.some((name) => `${path}/`.startsWith(`${name}/`));
  const tree = await takeFrom(
    repo.git,
    scratch,
    version.tree,
    after,
    (path) => changed.has(path) && taken.has(path) && !isCopied(path),
  );
  return tree === version.tree
    ? version
    : { tree, commit: await commitTree(repo.git, tree, [onto.commit], "As the pre-commit hook left it") };
}
