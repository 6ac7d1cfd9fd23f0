import { replaceWhole } from "../system/disk.js";
import { Refusal } from "../system/failure.js";
import { globalConfigFor } from "../system/git/own-repository.js";
import { updateRefs, type Repository } from "../system/git/repository.js";
import { clip, clipStart, someOf } from "../system/text.js";
import { log, warning, type Worktree } from "../task/events.js";
import type { Job, ShellResult } from "../task/ports.js";
import { resultOf, type Procedure, type Yielded } from "../task/procedure.js";
import type { Amendment } from "../task/records.js";
import { hasOwnWork } from "../task/row.js";
import { isHalted } from "../task/state.js";
import { withoutDiscarded } from "../task/steps.js";
import { baseWithLanded } from "./base.js";
import { asBase, startOfBranch } from "./branch-start.js";
import { checkoutAt, globalConfigOf, isIntact, refreshBranches, showAsClean } from "./checkout.js";
import { keepCopied, readCopied } from "./copied-in.js";
import { restoreIgnoredWork } from "./ignored-work.js";
import { localFiles } from "./local-files.js";
import { newCheckout } from "./new-checkout.js";
import { inputsIn, recipeOf } from "./pool/recipe.js";
import { isVisible, type Visible } from "./read-work.js";
import { filesRef, workRef } from "./refs.js";
import { scratchOf } from "./workspace.js";
import { absorbSetup, moveCheckout, startFromUser, withSignatures, type Start } from "./worktree-open.js";
import type { Worktrees } from "./worktrees.js";

/** Gives a task its conversation's worktree, making it if need be. Each event is stored before the next change on disk. */
export async function* prepareWorktree(
  worktrees: Worktrees,
  job: Job,
): AsyncGenerator<Yielded | Amendment, void> {
  const { task, signal } = job;
  const { spec } = task.state;
  const scratch = scratchOf(worktrees.records, task.id);
  const latest = yield* worktrees.saveHandEdits(spec.conversation, job);
  const repo = await worktrees.open(latest?.worktree.root ?? spec.directory, job);
  const earlier = latest?.worktree ?? worktrees.blank(spec, repo.root);
  const existing = isVisible(earlier) && isIntact(earlier.path) ? earlier : undefined;
  const included = existing ? Promise.resolve([]) : localFiles(repo, scratch);
  included.catch(() => undefined);

  async function* chooseStart(): Procedure<Start | undefined> {
    // Read again: a merge that had the lock first may have brought in some of its steps.
    const current = worktrees.ownerOf(spec.conversation)?.worktree ?? earlier;
    const start = await startOf(worktrees, job, repo, scratch, current, existing !== undefined);
    if (isHalted(task.state)) return undefined;
    // Journalled first, so that a crash cannot leave a ref or a folder that no task knows of.
    const isMoving = start.worktree.tip !== existing?.tip;
    yield {
      type: "worktree",
      worktree: { ...start.worktree, visible: isMoving ? undefined : earlier.visible },
    };
    return start;
  }
  const start = yield* worktrees.treeLock.during(repo.root, chooseStart(), signal);
  if (!start) return;
  const { tip } = start.worktree;
  yield* (start.warnings ?? []).map(warning);
  if (start.unread)
    yield warning({
      code: "unreadable",
      cause: `Some of your files could not be read, and are missing or outdated in its worktree (${start.unread}).`,
    });
  if (tip !== earlier.tip) await updateRefs(repo.git, { [workRef(earlier)]: tip });

  const work = existing?.tip ?? start.clean;
  const made = existing ?? (yield* makeCheckout(worktrees, job, repo, start, included));
  if (!made) return;
  const { path, setupKey, isSetUpAgain } = made;
  const checkout = checkoutAt(repo, path);
  const visible = await moveCheckout(checkout, scratch, work, made.visible, tip);
  if (visible !== tip || existing) await updateRefs(repo.git, { [filesRef(earlier)]: visible });
  await showAsClean(checkout, visible);
  if (existing && tip !== existing.tip) await refreshBranches(checkout);
  replaceWhole(globalConfigOf(path), globalConfigFor(job.clientEnv), { sync: false });
  yield {
    type: "worktree",
    worktree: withSignatures({
      ...start.worktree,
      path,
      setupKey,
      isSetUpAgain,
      visible,
      ownHead: undefined,
      beforeCheck: undefined,
    }),
  };
  yield { type: "baseline", baseline: { root: checkout.root } };
}

/** Makes the files of a conversation that has none, and runs `setup` unless its result can be reused. */
async function* makeCheckout(
  worktrees: Worktrees,
  job: Job,
  repo: Repository,
  { worktree, clean: commit }: Start,
  included: Promise<string[]>,
): Procedure<Pick<Visible, "path" | "visible" | "setupKey" | "isSetUpAgain"> | undefined> {
  const { task } = job;
  const { spec } = task.state;
  const { conversation: owner, options } = spec;
  const scratch = scratchOf(worktrees.records, task.id);
  const recipe = recipeOf(spec, worktree.prefix, task.state);
  if (worktrees.pool.holds(worktree.path)) {
    yield { type: "worktree", worktree: worktrees.withoutFiles(owner, worktree) };
    await worktrees.pool.release(worktree.path, owner);
  }
  const place = await newCheckout(worktrees, repo, scratch, {
    owner,
    worktree,
    commit,
    recipe,
    included,
    hasUnmerged: worktree.steps.length > 0,
    // A check that follows no task is there to try out the project's commands, `setup` included.
    afresh: spec.kind === "verify" && !spec.resumedFrom,
  });
  const { path, reused, idleInputs } = place;
  if (path !== task.state.worktree?.path)
    yield { type: "worktree", worktree: { ...worktree, path, visible: undefined } };
  if (idleInputs.length > 0)
    yield warning({
      code: "idle_glob",
      cause: `setup_inputs matches no file with ${someOf(idleInputs)}, so the result of setup is not reused.`,
    });
  await place.fill();
  keepCopied(worktrees.records, task.id, await readCopied(path, await included));

  let visible = reused ?? commit;
  if (reused) yield log("reused a prepared worktree, since setup and its inputs are the same");
  else if (options.setup && !isHalted(task.state)) {
    yield* runSetup(job, options.setup);
    if (!isHalted(task.state)) visible = await place.keepSetup(options.setup);
  }
  if (isHalted(task.state)) return undefined;
  const users = worktrees.usersOf(owner).map(({ id }) => id);
  await restoreIgnoredWork(worktrees.records, users, path);
  if (users.length > 1)
    visible = await absorbSetup(checkoutAt(repo, path), scratch, {
      ...worktree,
      path,
      tip: commit,
      visible,
      ownHead: undefined,
    });
  return { path, visible, setupKey: recipe && (await inputsIn(repo.git, recipe, visible)).key };
}

async function startOf(
  worktrees: Worktrees,
  { task, history }: Job,
  repo: Repository,
  scratch: string,
  earlier: Worktree,
  hasCheckout: boolean,
): Promise<Start> {
  const { spec } = task.state;
  const { conversation, resolve } = spec;
  const others = history
    .dependencies(spec)
    .flatMap(({ state: { worktree } }) => (worktree?.root === repo.root ? worktree : []));
  const inherited = others.flatMap(({ steps }) => steps);
  const { tip } = earlier;
  const goesOn = tip && !resolve && !earlier.isOutdated && inherited.length === 0;
  if (goesOn && (hasCheckout || hasOwnWork(earlier, conversation)))
    return { worktree: { ...earlier, tip }, clean: tip };
  const replaced = [...(earlier.replaced ?? []), ...others.flatMap((other) => other.replaced ?? [])];
  const builtOn = [...history.dependencies(spec).map(({ state }) => state.spec.conversation), conversation];
  const landed = builtOn
    .filter((other) => worktrees.ownerOf(other)?.worktree.root === repo.root)
    .flatMap((other) => worktrees.landedOn(other) ?? []);
  // A conflict is resolved against exactly what the work is to join.
  const asked =
    spec.base ?? (spec.aim && asBase(await startOfBranch(worktrees.records, repo, scratch, spec.aim)));
  const { base, warnings } = await baseWithLanded(repo, scratch, asked, resolve ? [] : landed);
  const steps = [...earlier.steps, ...inherited];
  const start = await startFromUser(
    repo,
    scratch,
    { ...earlier, replaced: replaced.length > 0 ? replaced : undefined },
    {
      conversation,
      steps: resolve?.askedBy
        ? withoutDiscarded(steps, (other) => worktrees.records.rows.conversation(other))
        : steps,
      exclude: resolve?.exclude,
      base,
    },
  );
  return { ...start, warnings };
}

async function* runSetup({ shell }: Job, script: string): Procedure {
  yield log(`setup: ${script}`);
  const { code, ending, output = "" } = (yield* resultOf<ShellResult>(shell(script))) ?? {};
  if (code !== 0)
    throw new Refusal("setup_failed", `setup ${ending}. Its output:`, {
      quote: clip(output, 1000) + (output.length > 1000 ? clipStart(output.slice(999), 700) : ""),
      next: [{ do: "continue", option: "setup" }],
    });
}
