import { join } from "node:path";
import { gistOf } from "../check/output-digest.js";
import { runCheck, type CheckResult } from "../check/run-check.js";
import type { Fact } from "../system/fact.js";
import { oneLine, someOf } from "../system/text.js";
import { log, warning, type TaskSpec } from "../task/events.js";
import type { Command } from "../task/landing.js";
import { resultOf, type Procedure } from "../task/procedure.js";
import { confinement, refuseAboveCeiling } from "../task/run/apply-ceiling.js";
import { hasOwnSteps } from "../task/steps.js";
import { topOf, unitsIn, type Stack } from "./combine.js";
import type { LandingRun } from "./port.js";
import type { Unit } from "./unit.js";

export interface Verdict {
  passed: boolean;
  /** The command that failed, or the last one that passed. */
  command?: Command;
  isSetup?: boolean;
  result?: CheckResult;
}

const distinct = (commands: Command[]): Command[] => [
  ...new Map(commands.map((command) => [JSON.stringify(command), command])).values(),
];

const commandsOf = (units: Unit[], option: "setup" | "verify"): Command[] =>
  distinct(
    units.flatMap((unit) => (unit[option]?.trim() ? { prefix: unit.prefix, script: unit[option] } : [])),
  );

/** Runs a landing's checks, and remembers each result so that no tree gets the same checks twice. */
export class Checker {
  runs = 0;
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
      verify === undefined ? commandsOf(units, "verify") : verify.trim() ? [{ script: verify }] : [];
    return distinct([...own, ...owed].map((check) => ({ prefix: this.prefix, ...check })));
  }

  known(stack: Stack, checks = this.checksOf(stack)): Verdict | undefined {
    return this.verdicts.get(JSON.stringify([topOf(stack).tree, checks]));
  }

  /** Throws once the task is ending, so that nothing goes on from a check that never finished. */
  async *check(stack: Stack, checks = this.checksOf(stack)): Procedure<Verdict> {
    const verdict = this.known(stack, checks) ?? (yield* this.runChecks(stack, checks));
    this.verdicts.set(JSON.stringify([topOf(stack).tree, checks]), verdict);
    return verdict;
  }

  private async *runChecks(stack: Stack, checks: Command[]): Procedure<Verdict> {
    const { run } = this;
    const { spec } = run.task.state;
    if (checks.length === 0) return { passed: true };
    const withSetup = this.units.filter((unit) => hasOwnSteps(unit) && unit.setup?.trim());
    const own = commandsOf(withSetup, "setup");
    const all =
      own.length > 0 || !spec.options.setup ? own : [{ prefix: this.prefix, script: spec.options.setup }];
    const specOf = ({ id }: Unit): TaskSpec => run.history.state(id).spec;
    // A check runs the code that these subagents wrote.
    const isWanted = this.units.some(({ id }) => run.history.state(id).isSandboxed);
    if (isWanted || refuseAboveCeiling(run, {}) === "sandboxed") yield* confinement(run);
    const trusted = [spec, ...this.units.map(specOf)].flatMap(
      ({ projectFile }) => projectFile?.commands ?? [],
    );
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
    const setups = place.reused ? [] : all;
    let verdict: Verdict = { passed: true };
    for (const [at, command] of [...setups, ...checks].entries()) {
      const isSetup = at < setups.length;
      const shellOptions = {
        folder: place.path,
        cwd: join(place.path, command.prefix),
        log: `check-${this.runs}-${at + 1}.log`,
      };
      const result = yield* resultOf<CheckResult>(runCheck(run, command.script, shellOptions));
      if (!result) throw new Error("It was stopped.");
      verdict = { passed: result.code === 0, command, isSetup, result };
      yield log(`${command.script} ${verdict.passed ? "passed" : result.ending}`);
      if (!verdict.passed) break;
      if (isSetup && setUpAs?.spec.options.setup_inputs?.length) await place.keepSetup();
      if (!isSetup)
        yield* (await run.site.linksBack(command.script)).map(({ text }) =>
          warning({ code: "wrong_copy", cause: text }),
        );
    }
    return verdict;
  }
}

/** `length` limits the quoted output. */
export const describeFailure = (
  { command, result }: Verdict,
  length: number,
): Pick<Fact, "cause" | "quote"> => ({
  cause: `${oneLine(command?.script ?? "", 200)} ${result?.ending}:`,
  quote: gistOf(result?.output ?? "", length),
});
