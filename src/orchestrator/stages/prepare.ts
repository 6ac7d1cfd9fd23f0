import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { EMPTY, lastValueFrom, tap } from "rxjs";
import { openRepository, type Repository, treeOf } from "../../git/repository.js";
import { forgetLoginPaths } from "../../process/login-path.js";
import { describeExit } from "../../process/shell.js";
import { log, type Step, type TaskEvent, type Worktree } from "../../task/events.js";
import { Refusal } from "../../task/failure.js";
import { isHalted } from "../../task/state.js";
import { clipStart } from "../../task/text.js";
import { openCheckout } from "../../workspace/checkout.js";
import {
  absorbSetup,
  makeCheckout,
  moveCheckout,
  pointBranch,
  type Start,
  startFromTip,
  startFromUser,
} from "../../workspace/worktree-open.js";
import { fulfilmentOf } from "../dependencies.js";
import { hasOwnWork, saveLatest } from "../worktrees.js";
import { later, type Run, shell, type Stage, stage } from "./stage.js";

/** Gives an isolated task its conversation's worktree, making it if need be. */
export const prepareWorktree = (run: Run): Stage =>
  stage(run, "setup_failed", () => {
    const { core, task } = run;
    const { spec, baseline, worktree } = task.state;
    const isBackFromWaiting = baseline && worktree?.visible && existsSync(worktree.path);
    if (spec.options.isolation !== "worktree" || isBackFromWaiting) return EMPTY;
    // Each event must be stored before the next change on disk, so they go straight to the store.
    const emit = (event: TaskEvent): void => core.store.emit(task.id, event);
    emit(log("preparing its worktree"));
    return later(() =>
      core.conversationTurns.run(spec.conversation, () => open(run, emit)).then(() => EMPTY),
    );
  });

async function open(run: Run, emit: (event: TaskEvent) => void): Promise<void> {
  const { core, task, env } = run;
  const { spec } = task.state;
  const scratch = core.scratchOf(task.id);
  const latest = await saveLatest(core, spec.conversation, env);
  const repo = await openRepository(core.git(latest?.worktree.root ?? spec.directory, env));
  const earlier = latest?.worktree ?? newWorktree(run, repo);
  const existing = earlier.visible ? openCheckout(repo, earlier.path) : undefined;

  const start = await core.treeTurns.run(repo.root, async () => {
    const found = await startOf(
      run,
      repo,
      latest ? (core.store.state(latest.id).worktree ?? earlier) : earlier,
      existing !== undefined,
    );
    if (isHalted(task.state)) return undefined;
    // Recorded first, so that a crash leaves no branch or folder that no task knows of.
    const isMoving = !existing || found.worktree.tip !== earlier.tip;
    emit({
      type: "worktree",
      worktree: { ...found.worktree, visible: isMoving ? undefined : earlier.visible },
    });
    return found;
  });
  if (!start) return;
  const { tip } = start.worktree;
  if (tip !== earlier.tip) await pointBranch(repo, earlier, tip);

  const checkout = existing ?? (await makeCheckout(repo, start));
  const [work, shown] =
    existing && earlier.tip && earlier.visible ? [earlier.tip, earlier.visible] : [start.clean, start.clean];
  let visible = shown;
  if (!existing && spec.options.setup && !isHalted(task.state)) {
    await runSetup(run, spec.options.setup, emit);
    if (isHalted(task.state)) return;
    visible = await absorbSetup(checkout, scratch, work);
  } else if (!existing && isHalted(task.state)) return;
  visible = await moveCheckout(checkout, scratch, work, visible, tip);
  emit({ type: "worktree", worktree: { ...start.worktree, visible } });
  emit({ type: "baseline", baseline: { root: checkout.root, tree: await treeOf(repo.git, visible) } });
}

function newWorktree({ core, task }: Run, { root }: Repository): Worktree {
  const { conversation, directory } = task.state.spec;
  return {
    root,
    userBranch: "",
    path: join(core.home, "worktrees", conversation),
    prefix: relative(root, directory),
    branch: `claude-orchestrator/${conversation}`,
    steps: [],
  };
}

async function startOf(run: Run, repo: Repository, earlier: Worktree, hasCheckout: boolean): Promise<Start> {
  const { conversation, resolve } = run.task.state.spec;
  const scratch = run.core.scratchOf(run.task.id);
  const inherited = stepsOfOthers(run, repo.root);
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

/** The unmerged work of the tasks named in `after`. */
const stepsOfOthers = ({ core: { store }, task }: Run, root: string): Step[] =>
  (task.state.spec.options.after ?? []).flatMap((id) => {
    const done = fulfilmentOf(store, id);
    const worktree = done?.unmerged && store.state(done.id).worktree;
    return worktree?.root === root ? worktree.steps : [];
  });

async function runSetup(run: Run, script: string, emit: (event: TaskEvent) => void): Promise<void> {
  emit(log(`setup: ${script}`));
  const result = await lastValueFrom(
    shell(run, script).pipe(tap((event) => event.type !== "shell_result" && emit(event))),
  );
  if (result.type !== "shell_result" || result.code === 0) return;
  if (result.code === 127) forgetLoginPaths();
  throw new Refusal(
    "setup_failed",
    `setup ${describeExit(result)}. Correct it, and pass it to send_instruction or a new task. Its output ended: ${clipStart(result.output, 1500)}`,
  );
}
