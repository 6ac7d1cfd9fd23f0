import { homedir } from "node:os";
import { dirname, join, relative } from "node:path";
import type { Trial } from "../api/start/trial.js";
import type { Session } from "../daemon/client/session.js";
import { PROJECT_FILE, type ProjectFile } from "../daemon/settings/project-file.js";
import { isInside } from "../system/disk.js";
import { factText } from "../system/fact.js";
import { plural } from "../system/text.js";
import { INCLUDE_FILE } from "../work/local-files.js";
import { fail, ok, warn, type Finding, type NamedFinding } from "./finding.js";

const AGAIN = `in ${PROJECT_FILE}, then run \`claude-orchestrator trust\` and \`claude-orchestrator doctor --trial\`.`;

const seconds = (ms = 0): string => `${(ms / 1000).toFixed(1)} s`;

/** Tries a project file at no cost, and says what to change. */
export async function tryProject(session: Session, { path, defaults }: ProjectFile): Promise<NamedFinding[]> {
  const directory = join(dirname(path), defaults.working_directory ?? ".");
  const trial = await session.ask("trial", { directory });
  const findings = findingsOf(trial, defaults);
  if (!trial.needs) return findings;
  // The usual advice would send the user looking for a fault in their project.
  return [
    ...findings.map((finding) => (finding.level === "fail" ? { ...finding, fix: undefined } : finding)),
    { name: "sandbox", ...offer(trial.needs) },
  ];
}

function offer(needs: NonNullable<Trial["needs"]>): Finding {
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

function findingsOf(trial: Trial, defaults: ProjectFile["defaults"]): NamedFinding[] {
  const { time, error, verification, warnings } = trial;
  const findings: NamedFinding[] = [];
  const add = (name: string, finding: Finding): number => findings.push({ name, ...finding });

  if (error?.code === "setup_failed" && time.setup !== undefined) {
    add("worktree", ok(`made in ${seconds(time.preparing)}`));
    add(
      "setup",
      fail(
        `after ${seconds(time.setup)}, ${factText(error)}`,
        `Correct setup ${AGAIN} If it lacks a file that git ignores, name that in ${INCLUDE_FILE}.`,
      ),
    );
    return findings;
  }
  if (!verification && trial.status !== "completed")
    return [
      {
        name: "trial",
        ...fail(
          error ? factText(error) : `it was ${trial.status}`,
          "Run `claude-orchestrator doctor --trial` again.",
        ),
      },
    ];
  if (defaults.isolation === "worktree") {
    add("worktree", ok(`made in ${seconds(time.preparing)}`));
    if (time.setup !== undefined) add("setup", ok(`passed in ${seconds(time.setup)}`));
  }
  add("verify", verdictOn(trial));
  for (const warning of warnings) {
    const isWrongCopy = warning.code === "wrong_copy";
    add(
      isWrongCopy ? "copy" : "trial",
      (isWrongCopy ? fail : warn)(factText(warning), `Change that ${AGAIN}`),
    );
  }
  return findings;
}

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
