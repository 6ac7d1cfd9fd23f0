import { openRepository, type Repository, treeOf } from "../git/repository.js";
import { resultOf } from "../process/shell.js";
import { log, type TaskEvent, type Worktree } from "../task/events.js";
import { Refusal } from "../task/failure.js";
import { isHalted } from "../task/state.js";
import { clipStart } from "../task/text.js";
import { openCheckout } from "./checkout.js";
import { type Job, scratchOf } from "./workspace.js";
import {
  absorbSetup,
  makeCheckout,
  moveCheckout,
  pointBranch,
  type Start,
  startFromTip,
  startFromUser,
} from "./worktree-open.js";
import { hasOwnWork, type Worktrees } from "./worktrees.js";

/** Gives a task its conversation's worktree, making it if need be. Each event is stored before the next change on disk. */
export async function* prepareWorktree(worktrees: Worktrees, job: Job): AsyncGenerator<TaskEvent> {
  const { task } = job;
  const { spec } = task.state;
  const env = await job.env;
  const scratch = scratchOf(worktrees.records, task.id);
  const latest = await worktrees.saveLatest(spec.conversation, env);
  const repo = await openRepository(worktrees.git(latest?.worktree.root ?? spec.directory, env));
  const earlier = latest?.worktree ?? worktrees.blank(spec, repo.root);
  const existing = earlier.visible ? openCheckout(repo, earlier.path) : undefined;

  async function* chooseStart(): AsyncGenerator<TaskEvent, Start | undefined> {
    // Read again: a merge that had the lock first may have brought in some of its steps.
    const current = worktrees.ownerOf(spec.conversation)?.worktree ?? earlier;
    const start = await startOf(job, repo, scratch, current, existing !== undefined);
    if (isHalted(task.state)) return undefined;
    // Recorded first, so that a crash leaves no branch or folder that no task knows of.
    const isMoving = !existing || start.worktree.tip !== earlier.tip;
    yield {
      type: "worktree",
      worktree: { ...start.worktree, visible: isMoving ? undefined : earlier.visible },
    };
    return start;
  }
  const start = yield* worktrees.treeLock.during(repo.root, chooseStart());
  if (!start) return;
  const { tip } = start.worktree;
  if (tip !== earlier.tip) await pointBranch(repo, earlier, tip);

  const checkout = existing ?? (await makeCheckout(repo, start));
  const work = (existing && earlier.tip) ?? start.clean;
  let visible = (existing && earlier.visible) ?? start.clean;
  if (!existing) {
    if (spec.options.setup && !isHalted(task.state)) yield* runSetup(job, spec.options.setup);
    if (isHalted(task.state)) return;
    if (spec.options.setup) visible = await absorbSetup(checkout, scratch, work);
  }
  visible = await moveCheckout(checkout, scratch, work, visible, tip);
  yield { type: "worktree", worktree: { ...start.worktree, visible } };
  yield { type: "baseline", baseline: { root: checkout.root, tree: await treeOf(repo.git, visible) } };
}

async function startOf(
  { task, history }: Job,
  repo: Repository,
  scratch: string,
  earlier: Worktree,
  hasCheckout: boolean,
): Promise<Start> {
  const { spec } = task.state;
  const { conversation, resolve } = spec;
  const inherited = history
    .dependencies(spec)
    .flatMap(({ state: { worktree } }) => (worktree?.root === repo.root ? worktree.steps : []));
  const { tip } = earlier;
  if (tip && !resolve && inherited.length === 0) {
    if (hasCheckout) return { worktree: { ...earlier, tip }, clean: tip, included: [] };
    if (hasOwnWork(earlier, conversation)) return startFromTip(repo, scratch, { ...earlier, tip });
  }
  return startFromUser(repo, scratch, earlier, {
    conversation,
    steps: [...earlier.steps, ...inherited],
    exclude: resolve?.exclude,
  });
}

async function* runSetup({ shell }: Job, script: string): AsyncGenerator<TaskEvent> {
  yield log(`setup: ${script}`);
  const { code, ending, output } = yield* resultOf(shell(script));
  if (code !== 0)
    throw new Refusal(
      "setup_failed",
      `setup ${ending}. Correct it, and pass it to send_instruction or a new task. Its output ended: ${clipStart(output, 1500)}`,
    );
}
