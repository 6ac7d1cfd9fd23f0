import { homedir } from "node:os";
import { dirname, join, relative } from "node:path";
import type { Trial } from "../api/start/trial.js";
import type { Session } from "../daemon/client/session.js";
import { PROJECT_FILE, type ProjectFile } from "../daemon/settings/project-file.js";
import { isInside } from "../system/disk.js";
import { factText } from "../system/fact.js";
import { plural, someOf } from "../system/text.js";
import type { CommandSummary, Unusable } from "../task/events.js";
import { INCLUDE_FILE } from "../work/local-files.js";
import { fail, ok, warn, type Finding, type NamedFinding } from "./finding.js";

const AGAIN = `in ${PROJECT_FILE}, then run \`claude-orchestrator trust\` and \`claude-orchestrator doctor --trial\`.`;
const INSTALL = "Install that, so that your login shell finds it, or change";

const WAYS: Record<Unusable, string> = {
  not_found: `${INSTALL} verify ${AGAIN}`,
  watches: `Set verify to a form that runs once, such as \`vitest run\`, \`jest --watchAll=false\` or the runner without --watch, ${AGAIN}`,
};

export const seconds = (ms = 0): string => `${(ms / 1000).toFixed(1)} s`;

/** Where each command came from, if not from the project file. */
type Sources = ReadonlyMap<string, string>;

export const runTrial = (session: Session, { path, defaults }: ProjectFile): Promise<Trial> =>
  session.ask("trial", { directory: join(dirname(path), defaults.working_directory ?? ".") });

export function adviceOn(trial: Trial, defaults: ProjectFile["defaults"], sources?: Sources): NamedFinding[] {
  const findings = findingsOf(trial, defaults, sources);
  const remedy = offer(trial);
  if (!remedy) return findings;
  // The usual advice would send the user looking for a fault in their project.
  return [
    ...findings.map((finding) => (finding.level === "fail" ? { ...finding, fix: undefined } : finding)),
    { name: "sandbox", ...remedy },
  ];
}

function offer({ needs, mended }: Trial): Finding | undefined {
  if (mended)
    return fail(
      "it writes in your home folder, and passed in the sandbox with an empty one",
      `Set verify to ${JSON.stringify(mended)} ${AGAIN}`,
    );
  if (!needs) return undefined;
  if (needs === "full")
    return fail(
      "it fails in the sandbox and passes outside, and no setting of the sandbox that was tried helps",
      `To let subagents do whatever you can, put "permission": "full" under defaults ${AGAIN}`,
    );
  // The file is for the whole team.
  const writable = needs.writable?.map((path) =>
    isInside(homedir(), path) ? `~/${relative(homedir(), path)}` : path,
  );
  const risk = needs.sockets
    ? " With sockets, a task can also reach services of yours that listen on one."
    : "";
  return fail(
    "it fails only because of the sandbox, and passed there with the setting below",
    `Add "sandbox": ${JSON.stringify({ ...needs, writable })} beside defaults ${AGAIN}${risk}`,
  );
}

function findingsOf(trial: Trial, defaults: ProjectFile["defaults"], sources?: Sources): NamedFinding[] {
  const { time, error, verification, warnings } = trial;
  const findings: NamedFinding[] = [];
  const add = (name: string, finding: Finding): number => findings.push({ name, ...finding });

  if (error?.code === "setup_failed" && time.setup !== undefined) {
    add("worktree", ok(`made in ${seconds(time.preparing)}`));
    const text = factText(error);
    const missing = /([\w.+-]+): (command )?not found|\benv: \W?([\w.+-]+)\W?: No such/.exec(text);
    const origin = sources?.get(defaults.setup ?? "") ?? PROJECT_FILE;
    const fix = missing
      ? `setup, from ${origin}, needs ${missing[1] ?? missing[3]}. ${INSTALL} setup ${AGAIN}`
      : `Correct setup ${AGAIN} If it lacks a file that git ignores, name that in ${INCLUDE_FILE}.`;
    add("setup", fail(`after ${seconds(time.setup)}, ${text}`, fix));
    return findings;
  }
  if (!verification && trial.status !== "completed") {
    const why = error ? factText(error) : `it was ${trial.status}`;
    return [{ name: "trial", ...fail(why, "Run `claude-orchestrator doctor --trial` again.") }];
  }
  if (defaults.isolation === "worktree") {
    add("worktree", ok(`made in ${seconds(time.preparing)}`));
    if (time.setup !== undefined) add("setup", ok(`passed in ${seconds(time.setup)}`));
  }
  const commands = verification?.commands ?? [];
  for (const ran of commands) {
    const fault = faultOf(ran, sources?.get(ran.command));
    if (ran.unusable) add("verify", fail(fault, WAYS[ran.unusable]));
    else if (commands.length > 1)
      add(
        "command",
        ran.passed ? ok(`${ran.command} (${seconds(ran.ms)})`) : { level: "fail", finding: fault },
      );
  }
  // A command that could not be used says nothing of whether the project is red.
  if (!commands.some(({ unusable }) => unusable)) add("verify", verdictOn(trial));
  for (const warning of warnings) {
    const [name, level] = warning.code === "wrong_copy" ? ["copy", fail] : ["trial", warn];
    add(name, level(factText(warning), `Change that ${AGAIN}`));
  }
  return findings;
}

/** A cause begins with its command, unless it names a test. */
export const faultOf = ({ command, cause = "" }: CommandSummary, source = PROJECT_FILE): string =>
  `${cause.startsWith(command.slice(0, 70)) ? "" : `${command}: `}${cause} (the command is from ${source})`;

function verdictOn({ verification, tests, time }: Trial): Finding {
  const took = seconds(time.checks);
  if (!verification)
    return warn(
      "there is none, so nothing checks a task's work",
      `Set verify to the command that runs your tests ${AGAIN}`,
    );
  if (tests && tests.passed + tests.failed === 0 && (verification.passed || verification.exit_code === 5))
    return fail(
      `ran no tests, in ${took}, so it would say nothing of a task's work`,
      `Point verify at your tests ${AGAIN}`,
    );
  const isNamed = verification.commands?.every(({ passed, tests }) => passed || tests?.failed);
  if (!verification.passed && verification.failing && isNamed)
    return fail(
      `red on your files as they are, after ${took}. These tests fail: ${someOf(verification.failing)}\n${verification.cause ?? ""}`.trim(),
      `A plan excuses tests that fail without its work too; a single task does not. If they pass in your own folder, the worktree lacks something: name ignored files in ${INCLUDE_FILE}, or add to setup ${AGAIN}`,
    );
  if (!verification.passed)
    return fail(
      `red on your files as they are, after ${took}:\n${verification.output}`,
      `If it passes in your own folder, the worktree lacks something: name ignored files in ${INCLUDE_FILE}, or add to setup. If not, fix the tests or narrow verify. Do that ${AGAIN}`,
    );
  if (tests?.failed)
    return fail(
      `exits with 0 although ${plural(tests.failed, "test")} failed`,
      `Have verify exit with the runner's code ${AGAIN}`,
    );
  return tests
    ? ok(`passed in ${took}: ${plural(tests.passed, "test")}`)
    : warn(
        `passed in ${took}, but shows no count of tests, so it may run no tests`,
        `If it does not run them, change verify ${AGAIN}`,
      );
}
