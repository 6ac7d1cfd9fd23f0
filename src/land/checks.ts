// Which commands a landing runs: the project's, its own, those of its tasks, and those that the branch has kept.
import type { Command, KeptCheck } from "../task/landing.js";
import { commandsIn } from "../task/options.js";
import { hasOwnSteps } from "../task/steps.js";
import { unitsIn, type Stack } from "./combine.js";
import type { LandingRun, Target } from "./port.js";
import type { Unit } from "./unit.js";

export const isSame = (a: Command, b: Command): boolean => a.script === b.script && a.prefix === b.prefix;

export const includes = (commands: Command[], command: Command): boolean =>
  commands.some((one) => isSame(one, command));

/** Each command once, and in the order of each list, so that a build still comes before its tests. */
function merged<T extends Command>(lists: T[][]): T[] {
  const all: T[] = [];
  for (const list of lists)
    for (const [at, command] of list.entries()) {
      const later = all.findIndex((one) => includes(list.slice(at + 1), one));
      if (!includes(all, command)) all.splice(later < 0 ? all.length : later, 0, command);
    }
  return all;
}

export class Checks {
  private readonly projects: Command[];

  constructor(
    private readonly run: Pick<LandingRun, "task" | "plan">,
    private readonly units: Unit[],
    private readonly target: Target,
  ) {
    const { projectChecks = commandsIn(run.task.state.spec.options.verify) } = run.plan;
    this.projects = projectChecks.map((script) => ({ prefix: target.prefix, script }));
  }

  /** What must pass with this work on the target. */
  of(stack: Stack): Command[] {
    return merged([this.projects, ...this.listsFor(unitsIn(stack.layers))]).map(({ prefix, script }) => ({
      prefix,
      script,
    }));
  }

  /** What later landings on the branch must pass too. The project's checks are read anew each time. */
  toKeep(stack: Stack): KeptCheck[] {
    return merged(this.listsFor(unitsIn(stack.layers)));
  }

  /** The commands, after those that come before them in a list: those may build what they test. */
  withEarlier(commands: Command[]): Command[] {
    const lists = [this.projects, ...this.listsFor(this.units)];
    const starts = lists.map((list) =>
      list.slice(0, list.findLastIndex((one) => includes(commands, one)) + 1),
    );
    return merged([...starts, commands]);
  }

  /** Whether its old failures are excused. A check that was given for one task is that task's to pass. */
  isShared({ script }: Pick<Command, "script">): boolean {
    const owners = this.units.filter((unit) => unit.status === "completed" || unit.fixes.length > 0);
    return !this.listsFor(owners).some((list) =>
      list.some((check) => check.isOwn && check.script === script),
    );
  }

  /** The tasks' own, or else the project's, or those with which the branch was last checked. */
  setups(): Command[] {
    const listOf = (setup: string | undefined, prefix: string): Command[] =>
      commandsIn(setup).map((script) => ({ prefix, script }));
    const { units } = this;
    // Until a task has ended, any of them may bring work.
    const withWork = units.some(({ hasEnded }) => hasEnded) ? units.filter(hasOwnSteps) : units;
    const choices = [
      merged(withWork.map(({ setup, prefix }) => listOf(setup, prefix))),
      listOf(this.run.task.state.spec.options.setup, this.target.prefix),
      this.target.onBranch?.setups ?? [],
    ];
    return choices.find((choice) => choice.length > 0) ?? [];
  }

  private listsFor(units: Unit[]): KeptCheck[][] {
    const { task, plan } = this.run;
    const { spec } = task.state;
    const { prefix, onBranch } = this.target;
    const isCurrent = ({ isGiven }: Partial<KeptCheck>): boolean => !isGiven || !plan.givenChecks;
    const hasProjects = ({ verifyFrom }: Unit): boolean =>
      verifyFrom !== undefined && verifyFrom === spec.projectFile?.path;
    return [
      plan.givenChecks?.map((script) => ({ prefix, script, isGiven: true })) ?? [],
      onBranch?.checks.filter(isCurrent) ?? [],
      ...units.flatMap((unit): KeptCheck[][] => [
        (hasProjects(unit) ? [] : (unit.verify ?? [])).map((script) => ({
          prefix: unit.prefix,
          script,
          ...(unit.ownChecks.includes(script) && { isOwn: true, task: unit.id }),
        })),
        (plan.owedChecks?.[unit.conversation] ?? []).filter(isCurrent).map((check) => ({ prefix, ...check })),
      ]),
    ];
  }
}
