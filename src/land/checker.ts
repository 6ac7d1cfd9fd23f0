import { join } from "node:path";
import { excuse, failsOnlyByName } from "../check/blame.js";
import { gistOf } from "../check/output-digest.js";
import { causeOf, howToChange, type CheckResult, type CommandResult } from "../check/result.js";
import { runCheck, type CheckCommand, type RunOptions } from "../check/runner.js";
import { startKey } from "../check/starting-runs.js";
import type { Fact } from "../system/fact.js";
import { someOf } from "../system/text.js";
import { log, warning, type TaskSpec } from "../task/events.js";
import type { Command } from "../task/landing.js";
import { commandsIn } from "../task/options.js";
import type { Procedure } from "../task/procedure.js";
import { confinement, refuseAboveCeiling } from "../task/run/apply-ceiling.js";
import { globBase } from "../task/state.js";
import { Checks, includes, isSame } from "./checks.js";
import { topOf, unitsIn, type Stack } from "./combine.js";
import type { CommandRunner, LandingRun, Target, Version } from "./port.js";
import type { Unit } from "./unit.js";

export interface Verdict {
  passed: boolean;
  /** Of each check, or of the setup that failed. */
  results: CheckResult;
  /** The first command that failed, and its result. */
  command?: Command;
  failure?: CommandResult;
  isSetup?: boolean;
}

function verdictOf(commands: Command[], results: CheckResult): Verdict {
  const at = results.findIndex(({ passed }) => !passed);
  return { passed: at < 0, results, command: commands[at], failure: results[at] };
}

const keyOf = ({ tree }: Version, { prefix, script }: Command): string =>
  JSON.stringify([tree, prefix, script]);

/** Runs a landing's checks, and remembers each result so that no tree gets the same checks twice. */
export class Checker implements CommandRunner {
  readonly checks: Checks;
  runs: number;
  /** The commands that failed and then passed, in any of the runs. */
  readonly flakes: CheckResult = [];
  private readonly results = new Map<string, CommandResult>();
  private readonly verdicts = new Map<string, Verdict>();

  constructor(
    private readonly run: LandingRun,
    private readonly units: Unit[],
    target: Target,
    runs = run.task.state.verification?.attempts ?? 0,
  ) {
    this.checks = new Checks(run, units, target);
    this.runs = runs;
  }

  /** Where a command that failed was set, and how to change it. */
  howToChange({ failure, isSetup }: Verdict): string {
    const option = isSetup ? "setup" : "verify";
    const [specs, script] = [this.specs(), failure?.script ?? ""];
    const isIn = ({ options, projectFile }: TaskSpec): boolean =>
      [...commandsIn(options[option]), ...(projectFile?.commands ?? [])].includes(script);
    const spec = specs.find(isIn);
    return spec && failure
      ? howToChange(failure, option, spec, this.run.settings.lenient().defaults)
      : "The command comes from config.json or from an earlier landing on this branch.";
  }

  known(stack: Stack, checks = this.checks.of(stack)): Verdict | undefined {
    return this.verdicts.get(JSON.stringify([topOf(stack).tree, checks]));
  }

  /** Throws once the task is ending, so that nothing goes on from a check that never finished. */
  async *check(stack: Stack, checks = this.checks.of(stack)): Procedure<Verdict> {
    const verdict = this.known(stack, checks) ?? (yield* this.judge(stack, checks));
    this.verdicts.set(JSON.stringify([topOf(stack).tree, checks]), verdict);
    return verdict;
  }

  async *prepare(version: Version): Procedure<string | CommandResult> {
    yield* this.admit([]);
    const folder = yield* this.setUp(version, true, `hook-setup-${version.commit.slice(0, 7)}`);
    return typeof folder === "string" ? folder : (folder.failure as CommandResult);
  }

  /** Leaves a prepared worktree in the pool, so that the first work need not wait for `setup`. */
  async *setUpAhead(version: Version): Procedure {
    const isChecked = this.units.some(({ verify }) => verify?.length);
    if (!isChecked || this.checks.setups().length !== 1 || !this.run.site.lacksSpareWorktree()) return;
    yield* this.admit([]);
    yield* this.setUp(version, false, "setup-0");
  }

  async *runHook(
    script: string,
    folder: string,
    { isAlone }: { isAlone: boolean },
  ): Procedure<CommandResult> {
    const options = { folder, name: "hook", shouldFail: isAlone, isExpected: () => true };
    return (yield* this.runAll([{ script, cwd: folder }], options))[0] as CommandResult;
  }

  /** Tells the tasks that will start from this tree how their checks went on it. */
  share(version: Version): void {
    const setups = this.checks.setups();
    for (const unit of this.units.filter(({ hasEnded }) => !hasEnded)) {
      const { verify = [], prefix, setup } = unit;
      const results = verify.flatMap((script) => this.results.get(keyOf(version, { prefix, script })) ?? []);
      const isAlike = commandsIn(setup).every((script) => includes(setups, { prefix, script }));
      if (isAlike && verify.length > 0 && results.length === verify.length)
        this.run.startingRuns.begin(this.startKeyOf(version, unit))(results);
    }
  }

  private startKeyOf({ tree }: Version, { id, verify = [] }: Unit): string {
    return startKey(tree, this.run.history.state(id).spec, verify);
  }

  /** What a task's start or the last round found on a tree. It may be an hour old, so it can only excuse. */
  private hintFor(version: Version, command: Command): CommandResult | undefined {
    const { startingRuns, task } = this.run;
    const unit = this.units.find(
      ({ prefix, verify }) => prefix === command.prefix && verify?.includes(command.script),
    );
    const known = unit && startingRuns.ended(this.startKeyOf(version, unit), task.state.createdAt);
    return known?.find(({ script }) => script === command.script);
  }

  private specs(): [TaskSpec, ...TaskSpec[]] {
    return [this.run.task.state.spec, ...this.units.map(({ id }) => this.run.history.state(id).spec)];
  }

  /** Runs the checks, and excuses the tests that fail without the work too. */
  private async *judge(stack: Stack, checks: Command[]): Procedure<Verdict> {
    const { target } = stack;
    const adding = unitsIn(stack.layers);
    // Work is judged against the tip that it is added to, unless we have only just built that tip.
    const under = adding.length > 0 && target.commit === target.onBranch?.tip ? undefined : target.under;
    const [top, bare] = [topOf(stack), under ?? target];
    const mayChangeTests =
      under !== undefined ||
      adding.some(({ mayChangeTests, suspects }) => mayChangeTests || suspects.length > 0);
    const isExcusable = (command: Command): boolean =>
      top.tree !== bare.tree && this.checks.isShared(command);
    const excused = (now: CommandResult, command: Command): CommandResult =>
      isExcusable(command)
        ? excuse(now, this.results.get(keyOf(bare, command)) ?? this.hintFor(bare, command), mayChangeTests)
        : now;
    const isExpected = (now: CommandResult): boolean =>
      checks.some((command) => command.script === now.script && excused(now, command).passed);
    const resultsOf = (): CheckResult =>
      checks.flatMap((command) => {
        const now = this.results.get(keyOf(top, command));
        return now ? excused(now, command) : [];
      });

    const names = someOf(adding.map(({ label }) => label)) || "the target alone";
    const failedSetup = yield* this.runOn(top, names, checks, { isExpected, hasUnmerged: adding.length > 0 });
    if (failedSetup) return failedSetup;
    const results = resultsOf();
    const inDoubt = checks.filter((command, at) => {
      const now = results[at];
      return now && !now.passed && isExcusable(command) && failsOnlyByName(now);
    });
    yield* this.runOn(bare, "the target alone", inDoubt, { hasUnmerged: false });
    return verdictOf(checks, resultsOf());
  }

  /** Runs the commands that have no result on this tree yet. Returns the verdict on `setup` if that fails. */
  private async *runOn(
    version: Version,
    names: string,
    wanted: Command[],
    { isExpected, hasUnmerged }: Pick<RunOptions, "isExpected"> & { hasUnmerged: boolean },
  ): Procedure<Verdict | undefined> {
    const { run } = this;
    const missing = wanted.filter((command) => !this.results.has(keyOf(version, command)));
    if (missing.length === 0) return undefined;
    const commands = this.checks.withEarlier(missing);
    yield* this.admit(commands);
    yield log(`checking ${names}`);
    this.runs++;
    const folder = yield* this.setUp(version, hasUnmerged, `setup-${this.runs}`);
    if (typeof folder !== "string") return folder;
    const inPlace = (command: Command): CheckCommand => this.commandIn(folder, command);
    const results = yield* this.runAll(commands.map(inPlace), {
      folder,
      name: `check-${this.runs}`,
      isExpected,
    });
    for (const [at, command] of commands.entries())
      if (includes(missing, command)) this.results.set(keyOf(version, command), results[at] as CommandResult);
    this.flakes.push(...results.filter(({ flaky }) => flaky));
    const links = await run.site.linksBack(commands.map(({ script }) => script).join("\n"));
    yield* links.map(({ text }) => warning({ code: "wrong_copy", cause: text }));
    return undefined;
  }

  /** Refuses commands that may not run, and has the others run in the sandbox if the work was written there. */
  private async *admit(commands: Command[]): Procedure {
    const { run } = this;
    // A check runs the code that these subagents wrote.
    const isWanted = this.units.some(({ id }) => run.history.state(id).isSandboxed);
    if (isWanted || refuseAboveCeiling(run, {}) === "sandboxed") yield* confinement(run);
    const trusted = this.specs().flatMap(({ projectFile }) => projectFile?.commands ?? []);
    for (const { script } of this.checks.setups()) refuseAboveCeiling(run, { setup: script }, trusted);
    for (const { script } of commands) refuseAboveCeiling(run, { verify: script }, trusted);
  }

  /** Returns the folder of a worktree of the version, or the verdict on `setup` if that fails. */
  private async *setUp(version: Version, hasUnmerged: boolean, name: string): Procedure<string | Verdict> {
    const { run } = this;
    const setups = this.checks.setups();
    // A prepared worktree can be reused only if there is exactly one setup command.
    const [only, other] = setups;
    const owner = this.units.find(
      ({ prefix, setup = "" }) => only && isSame(only, { prefix, script: setup }),
    );
    const { spec } = owner ? run.history.state(owner.id) : run.task.state;
    const setUpAs =
      only && !other && spec.options.setup === only.script ? { spec, prefix: only.prefix } : undefined;
    const place = await run.site.checkOut(version, hasUnmerged, setUpAs);
    const folder = place.path;
    for (const [at, command] of (place.reused ? [] : setups).entries()) {
      const results = yield* this.runAll([this.commandIn(folder, command)], {
        folder,
        name: `${name}-${at + 1}`,
      });
      if (!results[0]?.passed) return { ...verdictOf([command], results), isSetup: true };
      if (setUpAs?.spec.options.setup_inputs?.length) await place.keepSetup(command.script);
    }
    return folder;
  }

  private commandIn(folder: string, { script, prefix }: Command): CheckCommand {
    const reporting = this.specs().find(({ options }) => options.test_report);
    const [cwd, glob] = [join(folder, prefix), reporting?.options.test_report];
    const report =
      reporting && glob ? { folder: join(cwd, globBase(reporting, "test_report")), glob } : undefined;
    return { script, cwd, report };
  }

  private async *runAll(commands: CheckCommand[], options: RunOptions): Procedure<CheckResult> {
    const results = yield* runCheck(this.run, commands, options);
    if (!results) throw new Error("It was stopped.");
    yield* results.map(({ script, passed, ending }) => log(`${script} ${passed ? "passed" : ending}`));
    return results;
  }
}

/** `length` limits the quoted output. */
export const describeFailure = ({ failure }: Verdict, length: number): Pick<Fact, "cause" | "quote"> => ({
  cause: failure ? causeOf(failure).replace(/\.?$/, ".") : "",
  quote: gistOf(failure?.output ?? "", length),
});
