import { createHash } from "node:crypto";
import { extname, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { inSlices } from "../system/disk.js";
import { type Blob, blobsOf, readBlobs, sized } from "../system/git/blobs.js";
import { shownPath, statOf } from "../system/git/raw-path.js";
import { commitAt, emptyTree, type Repository } from "../system/git/repository.js";
import { ignoredEntries } from "../system/git/snapshot.js";
import { treeChanges, type TreeChange } from "../system/git/trees.js";
import { someOf } from "../system/text.js";
import type { Base } from "../task/events.js";
import { userFilesAsBase } from "../work/base.js";
import { type CopiedFile, copiedFor, readCopied, readWithinLimits } from "../work/copied-in.js";
import { localFiles } from "../work/local-files.js";
import type { Worktrees } from "../work/worktrees.js";
import type { Hold } from "./port.js";
import { isGenerated, type Leak, PrivateText } from "./private-text.js";
import { isSettings } from "./secrets.js";
import type { Unit } from "./unit.js";

// One rule keeps the user's private files off a branch: work may not add text that only their uncommitted,
// untracked or ignored files had. This reads those files and the work; private-text.ts compares them.

const MB = 1024 * 1024;
const MAX_UNCOMMITTED_BYTES = 4 * MB;
/** The limit for the work, and again for the committed files. */
const MAX_SEARCHED_BYTES = 64 * MB;
// A long text is searched in parts, between which the daemon answers its clients.
const PART_BYTES = MB / 4;
const OVERLAP_BYTES = 4096;
/** Two files as short as `export {};` are the same by chance. */
const SHORTEST_COPY = 16;

/** What is to go onto a branch. */
export interface Addition {
  changes?: TreeChange[];
  message?: string;
}

const isText = (bytes: Buffer): boolean => !bytes.subarray(0, 8000).includes(0);

const bySize = (a: Blob, b: Blob): number => a.size - b.size;

const within = (room: number, blobs: Blob[]): Blob[] =>
  blobs.filter(({ size }) => size <= room && (room -= size) >= 0);

async function inParts(bytes: Buffer, search: (text: string, firstLine: number) => void): Promise<void> {
  for (let at = 0, line = 1; at < bytes.length; at += PART_BYTES) {
    search(bytes.toString("utf8", at, at + PART_BYTES + OVERLAP_BYTES), line);
    line += bytes.toString("latin1", at, at + PART_BYTES).split("\n").length - 1;
    await setImmediate();
  }
}

/** Says where the text is, and never what it is. */
export function privateHold(leaks: Leak[]): Hold {
  const distinct = (names: string[]): string[] => [...new Set(names.map(shownPath))];
  const files = distinct(leaks.map(({ addedIn }) => addedIn));
  const sources = distinct(leaks.map(({ source }) => source));
  const lines = distinct(leaks.flatMap(({ addedIn, line }) => (line ? `${addedIn}:${line}` : [])));
  const where = lines.length > 0 ? `, at ${someOf(lines)}` : "";
  return {
    code: "private",
    cause: `It adds text to ${someOf(files)} that only your uncommitted or ignored ${someOf(sources)} had${where}. Have it take that out, or commit the text yourself, and land again.`,
    paths: files,
    next: [{ do: "continue" }, { do: "land" }],
  };
}

const blobIdOf = (bytes: Buffer, like: string): string =>
  createHash(like.length === 64 ? "sha256" : "sha1")
    .update(`blob ${bytes.length}\0`)
    .update(bytes)
    .digest("hex");

export class PrivateFiles {
  /** Files that were past a limit, and so were not searched. */
  readonly unsearched = new Set<string>();
  private current: Promise<CopiedFile[]> | undefined;
  private usersFiles: Promise<Base> | undefined;

  constructor(
    private readonly worktrees: Worktrees,
    private readonly repo: Repository,
    private readonly scratch: string,
  ) {}

  /** `onto` is the tree that the unit's work is added to. */
  async leaksOf(unit: Unit, onto: string, { changes = [], message = "" }: Addition): Promise<Leak[]> {
    const { git } = this.repo;
    const { uncommitted, ignored, commits } = await this.seenBy(unit);
    if (uncommitted.length + ignored.length === 0) return [];
    const arriving = (list: TreeChange[]): Promise<Blob[]> =>
      sized(git, [...new Map(list.map(({ path, newObject: id }) => [id, { path, id }])).values()]);
    const [theirs, added] = await Promise.all([arriving(uncommitted), arriving(changes)]);

    const text = new PrivateText([this.worktrees.records.prompt(unit.conversation)]);
    for (const [path, bytes] of ignored) if (isText(bytes)) text.addPrivate(path, bytes.toString());
    for await (const [{ path }, bytes] of readBlobs(git, this.fitting(MAX_UNCOMMITTED_BYTES, theirs))) {
      if (isText(bytes)) text.addPrivate(path, bytes.toString());
      await setImmediate();
    }
    text.addWork("its message", message);
    for (const { path } of changes) text.addWork(path, path);
    for await (const [{ path }, bytes] of readBlobs(git, this.fitting(MAX_SEARCHED_BYTES, added)))
      await inParts(bytes, (part, line) => text.addWork(path, part, isText(bytes) ? line : undefined));

    const wholes = [
      ...theirs,
      ...ignored.map(([path, bytes]) => ({ path, id: blobIdOf(bytes, onto), size: bytes.length })),
    ].filter(({ path, size }) => size >= SHORTEST_COPY && !isGenerated(path));
    const addedIn = new Map(added.map(({ id, path }) => [id, path]));
    const copies = wholes.filter(({ id }) => addedIn.has(id));
    if (copies.length === 0 && text.leaks().length === 0) return [];

    // Text that a commit has is not private. Reading commits is slow, so it waits for a match, and the likeliest
    // files come first.
    const head = await commitAt(git, "HEAD");
    const committed = await blobsOf(git, [onto, ...commits, ...(head ? [head] : [])]);
    const suspects = text.leaks().flatMap(({ source, addedIn }) => [source, addedIn]);
    const [names, kinds] = [new Set(suspects), new Set(suspects.map((path) => extname(path)))];
    const rank = ({ path }: Blob): number => (names.has(path) ? 0 : kinds.has(extname(path)) ? 1 : 2);
    const ordered = committed.toSorted((a, b) => rank(a) - rank(b) || bySize(a, b));
    for (const isLikeliest of [true, false]) {
      if (text.leaks().length === 0) break;
      const batch = ordered.filter((blob) => (rank(blob) === 0) === isLikeliest);
      for await (const [, bytes] of readBlobs(git, within(MAX_SEARCHED_BYTES, batch)))
        if (isText(bytes)) await inParts(bytes, (part) => text.addCommitted(part));
    }

    const known = new Set(committed.map(({ id }) => id));
    return [
      ...copies.flatMap(({ id, path }) =>
        known.has(id) ? [] : { source: path, addedIn: addedIn.get(id) ?? "" },
      ),
      ...text.leaks(),
    ];
  }

  private fitting(room: number, blobs: Blob[]): Blob[] {
    const fit = new Set(within(room, blobs.toSorted(bySize)));
    for (const blob of blobs) if (!fit.has(blob)) this.unsearched.add(blob.path);
    return [...fit];
  }

  /**
   * A task can read the user's checkout, so ignored files count even if they were not copied in. Folders that
   * are ignored whole count only if they were: most hold packages or builds, and are too large to read.
   */
  private async ignoredNow(): Promise<CopiedFile[]> {
    const { git, root } = this.repo;
    const [included, listed] = await Promise.all([localFiles(this.repo, this.scratch), ignoredEntries(git)]);
    const copied = await readCopied(root, included);
    const isCopied = new Set(copied.map(([path]) => path));
    const files = await inSlices(
      listed.filter((path) => !path.endsWith("/") && !isCopied.has(path)),
      // Settings come first, so that logs and compiled files cannot use up the limit.
      (path) => ({ path, rank: isSettings(path) ? -1 : Number(statOf(join(root, path))?.size ?? 0) }),
    );
    const paths = files.toSorted((a, b) => a.rank - b.rank).map(({ path }) => path);
    const others = await readWithinLimits(root, paths);
    const isRead = new Set(others.map(([path]) => path));
    for (const path of paths) if (!isRead.has(path)) this.unsearched.add(path);
    return [...copied, ...others];
  }

  /** The user's files as each task behind the unit's work found them, and the commits under those. */
  private async seenBy({
    conversation,
    steps,
    worktree,
  }: Unit): Promise<{ uncommitted: TreeChange[]; ignored: CopiedFile[]; commits: string[] }> {
    const { worktrees, repo } = this;
    const conversations = [...steps, ...(worktree?.replaced ?? [])].map((step) => step.conversation);
    const ids = [...new Set([conversation, ...conversations])].flatMap((other) =>
      worktrees.usersOf(other).map(({ id }) => id),
    );
    const starts = new Map(
      ids
        .map((id) => worktrees.records.state(id).worktree)
        .map((found) => [found?.userFiles, found?.userCommit]),
    );
    // A task that starts from a branch has none of the user's uncommitted files, but it can read them.
    this.usersFiles ??= worktrees.treeLock.run(repo.root, () => userFilesAsBase(repo, this.scratch));
    const now = await this.usersFiles;
    starts.set(now.commit, now.userCommit);
    const uncommitted: TreeChange[][] = [];
    const commits: string[] = [];
    for (const [files, commit] of starts) {
      // `git gc` may have removed the starting point of work that was merged long ago.
      if (!files || files === commit || !(await commitAt(repo.git, files))) continue;
      uncommitted.push(await treeChanges(repo.git, commit ?? (await emptyTree(repo.git)), files));
      if (commit) commits.push(commit);
    }
    this.current ??= this.ignoredNow();
    const copied = [...ids.flatMap((id) => copiedFor(worktrees.records, id)), ...(await this.current)];
    const distinct = new Map(copied.map((file) => [file[1].toString("latin1"), file]));
    return { uncommitted: uncommitted.flat(), ignored: [...distinct.values()], commits };
  }
}
