// Which messages a conversation's commit may have.
import { OUR_EMAIL, type Git } from "../system/git/git.js";
import { shownPath } from "../system/git/raw-path.js";
import { someOf } from "../system/text.js";
import { warning } from "../task/events.js";
import type { Procedure } from "../task/procedure.js";
import type { ReadonlyRecords } from "../task/records.js";
import type { TaskState } from "../task/state.js";
import { landingsIn } from "../work/on-branch.js";
import { joinMessages, titleOf } from "./message.js";
import type { Layer } from "./port.js";
import type { PrivateFiles } from "./private-files.js";

/** The work's message, and then the subagent's newest, for a hook that refuses the first. */
export type Messages = [string, ...string[]];

const printable = (text: string): string => text.replace(/[^\P{Cc}\n\t]/gu, "").trim();

/** A message that quotes a private file is dropped, and holds no work. */
export async function* isPublic(
  privateFiles: PrivateFiles,
  { unit, tree }: Layer,
  message: string,
): Procedure<boolean> {
  const leaks = await privateFiles.leaksOf(unit, tree, { message });
  const sources = someOf([...new Set(leaks.map(({ source }) => shownPath(source)))]);
  if (leaks.length > 0)
    yield warning({
      code: "private",
      cause: `What was written about the work of ${unit.id} quotes your ${sources}, so its commit's message leaves that out.`,
    });
  return leaks.length === 0;
}

export async function* messagesFor(
  records: ReadonlyRecords,
  git: Git,
  privateFiles: PrivateFiles,
  layer: Layer,
): Procedure<Messages> {
  const tasks = layer.unit.tasks.map((id) => records.state(id));
  const own = await ownCommits(git, tasks, layer);
  const ofFixes = await madeByFixes(git, tasks);
  const ofWork = [
    ...(await landedBefore(records, git, layer)),
    ...own.filter(({ id }) => !ofFixes.has(id)).map(({ message }) => message),
  ];

  let first = `The work of ${layer.unit.id}`;
  const title = titleOf(promptOf(records, tasks));
  for (const message of new Set([joinMessages(ofWork, title), title, layer.unit.name ?? ""]))
    if (printable(message) && (yield* isPublic(privateFiles, layer, message))) {
      first = printable(message);
      break;
    }
  const newest = joinMessages(own.slice(-1).map(({ message }) => message));
  return newest && newest !== first && (yield* isPublic(privateFiles, layer, newest))
    ? [first, newest]
    : [first];
}

/** Work that was dropped or reverted lands again with the words that it had. */
async function landedBefore(records: ReadonlyRecords, git: Git, { steps }: Layer): Promise<string[]> {
  const landed = landingsIn(records).flatMap(({ landed = [] }) => landed.map(({ commit }) => commit));
  const again = steps.map(({ id }) => id).filter((id) => landed.includes(id));
  if (again.length === 0) return [];
  const flags = ["-z", "--no-walk=unsorted", "--no-show-signature", "--format=%B"];
  return (await git.fields(["log", ...flags, ...again])).map(printable);
}

/** The first instruction since the conversation last landed. */
function promptOf(records: ReadonlyRecords, tasks: TaskState[]): string {
  const landed = landingsIn(records).flatMap(({ landed = [], spec }) =>
    spec.landing?.isDryRun ? [] : landed,
  );
  const since = tasks.findLastIndex(({ spec }) => landed.some(({ task_id }) => task_id === spec.id)) + 1;
  const asked = [...tasks.slice(since), ...tasks].find(
    ({ spec }) => !spec.kind && !spec.resolve && !spec.continuations,
  );
  return asked ? records.prompt(asked.spec.id) : "";
}

/** The commits that the subagent made for the layer's work, oldest first. */
async function ownCommits(
  git: Git,
  tasks: TaskState[],
  { unit, steps }: Layer,
): Promise<{ id: string; message: string }[]> {
  const others = [...unit.steps, ...(unit.worktree?.replaced ?? [])].filter(
    ({ conversation }) => conversation !== unit.conversation,
  );
  const range = [
    ...steps.map(({ id }) => id),
    // A commit that changes no file is in no step.
    ...(unit.worktree?.tip ? [unit.worktree.tip] : []),
    "--not",
    ...others.map(({ id }) => id),
    ...steps.slice(0, 1).flatMap(({ parent }) => parent ?? []),
    ...tasks.flatMap(({ mergedSteps }) => mergedSteps),
    // What it started from is not its work, even if the user has amended that since and no branch has it.
    ...tasks.flatMap(({ worktree }) => worktree?.userCommit ?? []),
    "--exclude=claude-orchestrator/*",
    "--branches",
    "--remotes",
  ];
  const flags = ["-z", "--ignore-missing", "--topo-order", "--reverse", "--boundary", "--no-show-signature"];
  const log = await git.fields(["log", ...flags, "--format=%H%n%m%n%P%n%ae%n%ce%n%at%n%B", ...range]);
  const commits = log.map((entry) => {
    const [id = "", mark, parents = "", author, committer, date, ...lines] = entry.split("\n");
    const message = printable(lines.join("\n"));
    // The commit that a fix starts from has several parents, and the subagent may amend it.
    const isMerge = parents.includes(" ") && author !== OUR_EMAIL;
    const isOwn = mark !== "-" && committer !== OUR_EMAIL && !isMerge;
    return { id, message, isOwn, origin: `${date} ${message}` };
  });
  // `commit --amend --no-edit` gives the subagent's commit the words of the one that it started from.
  const foreign = new Set(commits.filter(({ isOwn }) => !isOwn).map(({ origin }) => origin));
  return commits.filter(
    ({ isOwn, message, origin }) =>
      isOwn && !foreign.has(origin) && !/^$|^Changes made by setup/.test(message),
  );
}

async function madeByFixes(git: Git, tasks: TaskState[]): Promise<Set<string>> {
  const tips = tasks.map(({ worktree }) => worktree?.tip);
  const made: string[] = [];
  for (const [at, tip] of tips.entries()) {
    const earlier = tips.slice(0, at).flatMap((one) => one ?? []);
    if (tip && tasks[at]?.spec.resolve)
      made.push(...(await git.lines(["rev-list", "--ignore-missing", tip, "--not", ...earlier])));
  }
  return new Set(made);
}
