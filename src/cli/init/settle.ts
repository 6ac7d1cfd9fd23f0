import { writeFileSync } from "node:fs";
import type { Trial } from "../../api/start/trial.js";
import type { Session } from "../../daemon/client/session.js";
import { readProjectFile, type ProjectFile } from "../../daemon/settings/project-file.js";
import type { CommandSummary } from "../../task/events.js";
import { ok, warn, type NamedFinding } from "../finding.js";
import { adviceOn, faultOf, runTrial, seconds } from "../trial.js";
import type { Check } from "./choose.js";
import { textOfFile, verifyOf, type Proposal } from "./propose.js";

// Each task and each landing waits for every command.
const SLOWEST_MS = 120_000;

/** The commands that the trial showed to be of no use, each with the reason. Tests always stay. */
export function toDrop(checks: Check[], { verification, needs, mended }: Trial): Map<Check, string> {
  const ranOf = (check: Check): CommandSummary | undefined =>
    verification?.commands?.find(({ command }) => command === check.command);
  // Then the fault is the sandbox's or this machine's, and the commands are right for the project.
  if (
    needs ||
    mended ||
    checks.some((check) => check.role === "test" && ranOf(check)?.unusable === "not_found")
  )
    return new Map();
  return new Map(
    checks.flatMap((check): [Check, string][] => {
      const ran = ranOf(check);
      if (!ran || check.role === "test" || check.isNeeded || ran.tests) return [];
      if (!ran.passed) return [[check, faultOf(ran, check.source)]];
      const slow = `${ran.command} took ${seconds(ran.ms)}, and the limit is ${SLOWEST_MS / 1000} s`;
      return ran.ms > SLOWEST_MS ? [[check, slow]] : [];
    }),
  );
}

/** Tries the file that was written, and tries it again without what had to be dropped, or as the trial mended it. */
export async function settle(session: Session, path: string, proposal: Proposal): Promise<NamedFinding[]> {
  const { defaults, checks, kinds } = proposal;
  const sources = new Map(checks.map(({ command, source }) => [command, source]));
  if (defaults.setup) sources.set(defaults.setup, `init's defaults for ${kinds.join(", ")}`);
  const trust = async (): Promise<ProjectFile> => {
    const file = readProjectFile(path);
    await session.ask("trust", { path, digest: file.digest });
    return file;
  };
  const advise = async (trial: Trial): Promise<NamedFinding[]> => {
    if (!trial.mended) return adviceOn(trial, defaults, sources);
    writeFileSync(path, textOfFile({ ...defaults, verify: trial.mended }));
    const note = ok("a check writes in the home folder, so verify now gives it an empty one");
    return [
      { name: "home", ...note },
      ...adviceOn(await runTrial(session, await trust()), defaults, sources),
    ];
  };
  const first = await runTrial(session, await trust());
  const dropped = toDrop(checks, first);
  if (dropped.size === 0) return advise(first);
  const verify = verifyOf(checks.filter((check) => !dropped.has(check)));
  writeFileSync(path, textOfFile({ ...defaults, verify }));
  const second = await runTrial(session, await trust());
  // The tests need a slow build after all.
  if (first.verification?.passed && !second.verification?.passed) {
    writeFileSync(path, textOfFile(defaults));
    await trust();
    return adviceOn(first, defaults, sources);
  }
  const fix = "Nothing checks that now. Once it is mended, add it to verify.";
  const words = [...dropped.values()].map((reason) => ({ name: "dropped", ...warn(reason, fix) }));
  return [...words, ...(await advise(second))];
}
