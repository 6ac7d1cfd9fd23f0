import { join } from "node:path";
import { excuse, failsOnlyByName } from "../check/blame.js";
import { gistOf } from "../check/output-digest.js";
import { causeOf, howToChange, type CheckResult, type CommandResult } from "../check/result.js";
import { runCheck, type CheckCommand, type RunOptions } from "../check/runner.js";
import type { Fact } from "../system/fact.js";
import { someOf } from "../system/text.js";
import { log, warning, type TaskSpec } from "../task/events.js";
import type { Command } from "../task/landing.js";
import { commandsIn } from "../task/options.js";
import type { Procedure } from "../task/procedure.js";
import { confinement, refuseAboveCeiling } from "../task/run/apply-ceiling.js";
import { globBase } from "../task/state.js";
import { hasOwnSteps } from "../task/steps.js";
import { topOf, unitsIn, type Stack } from "./combine.js";
import type { LandingRun } from "./port.js";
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

const distinct = (commands: Command[]): Command[] => [
  ...new Map(commands.map((command) => [JSON.stringify(command), command])).values(),
];

const commandsOf = (units: Unit[], option: "setup" | "verify"): Command[] =>
  distinct(
    units.flatMap((unit) => commandsIn(unit[option]).map((script) => ({ prefix: unit.prefix, script }))),
  );

/** Runs a landing's checks, and remembers each result so that no tree gets the same checks twice. */
export class Checker {
  runs = 0;
  /** The commands that failed and then passed, in any of the runs. */
  readonly flakes: CheckResult = [];
  private readonly verdicts = new Map<string, Verdict>();

  /** `units` are the conversations as they were at the start: a fix does not change which checks must pass. */
  constructor(
    private readonly run: LandingRun,
    private readonly units: Unit[],
    private readonly prefix: string,
  ) {}

  /** The landing's own `verify`, else each distinct check of the work in the stack; and those that held that work before. */
  checksOf({ layers }: Stack): Command[] {
    const { spec, landed = [] } = this.run.task.state;
    const { verify } = spec.options;
    const inStack = unitsIn(layers).map(({ conversation }) => conversation);
    // Work that landed before a restart is in the target now, and its check must still pass.
    const hasLanded = (id: string): boolean => landed.some(({ task_id }) => task_id === id);
    const units = this.units.filter(
      ({ conversation, id }) => inStack.includes(conversation) || hasLanded(id),
    );
    const owed = units.flatMap(({ conversation }) => this.run.plan.owedChecks?.[conversation] ?? []);
    const own =
      verify === undefined ? commandsOf(units, "verify") : commandsIn(verify).map((script) => ({ script }));
    return distinct([...own, ...owed].map((check) => ({ prefix: this.prefix, ...check })));
  }

  /** Whether its old failures are excused. A check that was given for one task is that task's to pass. */
  isShared({ script }: Pick<Command, "script">): boolean {
    return !this.units.some(({ verify, hasSharedCheck }) => !hasSharedCheck && verify?.includes(script));
  }

  /** Where a command that failed was set, and how to change it. */
  howToChange(failure: CommandResult, isSetup = false): string {
    const option = isSetup ? "setup" : "verify";
    const specs = this.specs();
    const spec =
      specs.find(({ options }) => commandsIn(options[option]).includes(failure.script)) ?? specs[0];
    return howToChange(failure, option, spec, this.run.settings.lenient().defaults);
  }

  private specs(): [TaskSpec, ...TaskSpec[]] {
    return [this.run.task.state.spec, ...this.units.map(({ id }) => this.run.history.state(id).spec)];
  }

  known(stack: Stack, checks = this.checksOf(stack)): Verdict | undefined {
    return this.verdicts.get(JSON.stringify([topOf(stack).tree, checks]));
  }

  /** Throws once the task is ending, so that nothing goes on from a check that never finished. */
  async *check(stack: Stack, checks = this.checksOf(stack)): Procedure<Verdict> {
    const verdict = this.known(stack, checks) ?? (yield* this.judge(stack, checks));
    this.verdicts.set(JSON.stringify([topOf(stack).tree, checks]), verdict);
    return verdict;
  }

  /** Runs the checks, and excuses the tests that fail on the target too. */
  private async *judge(stack: Stack, checks: Command[]): Procedure<Verdict> {
    const bare = { ...stack, layers: [] };
    const mayChangeTests =
      this.run.plan.accept.includes("suspect") || unitsIn(stack.layers).some((unit) => unit.mayChangeTests);
    const excused = (now: CommandResult, at: number): CommandResult => {
      const before = this.isShared(now) ? this.known(bare, checks.slice(at, at + 1)) : undefined;
      return excuse(now, before?.isSetup ? undefined : before?.results[0], mayChangeTests);
    };
    const isExpected = (now: CommandResult): boolean =>
      excused(
        now,
        checks.findIndex(({ script }) => script === now.script),
      ).passed;
    const verdict = yield* this.runChecks(stack, checks, isExpected);
    if (verdict.isSetup || stack.layers.length === 0) return verdict;
    for (const [at, now] of verdict.results.entries())
      if (!now.passed && this.isShared(now) && failsOnlyByName(now))
        yield* this.check(bare, checks.slice(at, at + 1));
    return verdictOf(checks, verdict.results.map(excused));
  }

  private async *runChecks(
    stack: Stack,
    checks: Command[],
    isExpected: RunOptions["isExpected"],
  ): Procedure<Verdict> {
    const { run } = this;
    const { spec } = run.task.state;
    if (checks.length === 0) return { passed: true, results: [] };
    const withSetup = this.units.filter((unit) => hasOwnSteps(unit) && unit.setup?.trim());
    const own = commandsOf(withSetup, "setup");
    const all =
      own.length > 0 || !spec.options.setup ? own : [{ prefix: this.prefix, script: spec.options.setup }];
    const specOf = ({ id }: Unit): TaskSpec => run.history.state(id).spec;
    // A check runs the code that these subagents wrote.
    const isWanted = this.units.some(({ id }) => run.history.state(id).isSandboxed);
    if (isWanted || refuseAboveCeiling(run, {}) === "sandboxed") yield* confinement(run);
    const trusted = this.specs().flatMap(({ projectFile }) => projectFile?.commands ?? []);
    for (const { script } of all) refuseAboveCeiling(run, { setup: script }, trusted);
    for (const { script } of checks) refuseAboveCeiling(run, { verify: script }, trusted);

    const names = someOf(unitsIn(stack.layers).map(({ label }) => label)) || "the target alone";
    yield log(`checking ${names}`);
    this.runs++;
    // A prepared worktree can be reused only if there is exactly one setup command.
    const setUpAs =
      all.length === 1 && all[0]
        ? { spec: withSetup[0] ? specOf(withSetup[0]) : spec, prefix: all[0].prefix }
        : undefined;
    const place = await run.site.checkOut(topOf(stack), stack.layers.length > 0, setUpAs);
    const reporting = this.specs().find(({ options }) => options.test_report);
    const inPlace = ({ script, prefix }: Command): CheckCommand => {
      const [cwd, glob] = [join(place.path, prefix), reporting?.options.test_report];
      return {
        script,
        cwd,
        report:
          reporting && glob ? { folder: join(cwd, globBase(reporting, "test_report")), glob } : undefined,
      };
    };
    const options = { folder: place.path, name: `check-${this.runs}` };
    for (const [at, command] of (place.reused ? [] : all).entries()) {
      const verdict = yield* this.runAll([command], inPlace, {
        ...options,
        name: `setup-${this.runs}-${at + 1}`,
      });
      if (!verdict.passed) return { ...verdict, isSetup: true };
      if (setUpAs?.spec.options.setup_inputs?.length) await place.keepSetup(command.script);
    }
    const verdict = yield* this.runAll(checks, inPlace, { ...options, isExpected });
    this.flakes.push(...verdict.results.filter(({ flaky }) => flaky));
    const links = await run.site.linksBack(checks.map(({ script }) => script).join("\n"));
    yield* links.map(({ text }) => warning({ code: "wrong_copy", cause: text }));
    return verdict;
  }

  private async *runAll(
    commands: Command[],
    inPlace: (command: Command) => CheckCommand,
    options: RunOptions,
  ): Procedure<Verdict> {
    const results = yield* runCheck(this.run, commands.map(inPlace), options);
    if (!results) throw new Error("It was stopped.");
    yield* results.map(({ script, passed, ending }) => log(`${script} ${passed ? "passed" : ending}`));
    return verdictOf(commands, results);
  }
}

/** `length` limits the quoted output. */
export const describeFailure = ({ failure }: Verdict, length: number): Pick<Fact, "cause" | "quote"> => ({
  cause: failure ? causeOf(failure).replace(/\.?$/, ".") : "",
  quote: gistOf(failure?.output ?? "", length),
});
