import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { loginOf, versionOf } from "../agent/ask-cli.js";
import { asText, asTexts } from "../agent/json.js";
import { INSTALL_HINT, locateCli } from "../agent/locate.js";
import { hooksSwitchedOff } from "../agent/user-settings.js";
import { RECOMMENDED_CLI, isOlder, OLDEST_CLI, UPDATE_HINT } from "../agent/version.js";
import { configPath } from "../cursor/install/files.js";
import { installedEntry } from "../cursor/install/mcp-json.js";
import { ConfigFile } from "../daemon/settings/config-file.js";
import { PROJECT_FILE } from "../daemon/settings/project-file.js";
import { isTrusted } from "../daemon/settings/trust.js";
import { walk } from "../system/disk.js";
import { messageOf } from "../system/failure.js";
import { gitVersion, isGitRecent, OLDEST_GIT } from "../system/git/repository.js";
import { homePath } from "../system/home.js";
import { ownRelease } from "../system/release.js";
import { ceilingFor } from "../task/ceiling.js";
import { Pool } from "../work/pool/pool.js";
import { daemonStatus, withDaemon } from "./daemon-control.js";
import { editorCheck } from "./editor-check.js";
import { fail, ok, warn, type Finding, type NamedFinding } from "./finding.js";
import { projectFileHere } from "./project.js";
import { leftOutCheck, sandboxCheck, userCheck } from "./sandbox-checks.js";

const OLDEST_NODE = "20.19";
const { env } = process;

const loginHere = (withEnv = env): Promise<string | undefined> =>
  loginOf(locateCli(env, process.cwd()), withEnv);

const node = (): Finding =>
  isOlder(process.versions.node, OLDEST_NODE)
    ? fail(`${process.version} is too old`, `Install Node ${OLDEST_NODE} or newer.`)
    : ok(process.version);

async function cli(): Promise<Finding> {
  const path = locateCli(env, process.cwd());
  const version = await versionOf(path, env);
  if (!version) return fail(`${path} does not say its version`, INSTALL_HINT);
  if (isOlder(version, OLDEST_CLI))
    return fail(`${version} at ${path} is older than ${OLDEST_CLI}`, UPDATE_HINT);
  return isOlder(version, RECOMMENDED_CLI)
    ? warn(`${version} at ${path} works, but gives less exact goal verdicts`, UPDATE_HINT)
    : ok(`${version} at ${path}`);
}

async function login(): Promise<Finding> {
  const method = await loginHere();
  return method
    ? ok(`logged in (${method})`)
    : fail("not logged in", "Run `claude auth login`, or set ANTHROPIC_API_KEY.");
}

async function billing(): Promise<Finding> {
  if (!env["ANTHROPIC_API_KEY"]) return ok("no ANTHROPIC_API_KEY overrides the CLI's login");
  const otherwise = await loginHere({ ...env, ANTHROPIC_API_KEY: undefined });
  const what = otherwise ? "in place of your subscription" : "for every task from this terminal";
  return warn(
    `ANTHROPIC_API_KEY is set, and is billed ${what}`,
    "To use a subscription, unset it. Cursor passes it on only if mcp.json names it.",
  );
}

function hooks(): Finding {
  const off = hooksSwitchedOff(env, process.cwd());
  return off
    ? warn(
        `${off.key} in ${off.path} keeps goals from working`,
        "Remove that setting, or use verify in place of goals.",
      )
    : ok("on, so goals work");
}

async function git(): Promise<Finding> {
  const version = await gitVersion(env).catch(() => undefined);
  if (version && isGitRecent(version)) return ok(version);
  return warn(
    `${version ? `${version} is too old` : "not found"}, so there are no worktrees or merges`,
    `Install git ${OLDEST_GIT} or newer.`,
  );
}

async function daemon(): Promise<Finding> {
  const running = await daemonStatus();
  const { version } = ownRelease();
  if (running && running.version !== version)
    return warn(
      `version ${running.version} is running, and this is ${version}`,
      "An older one gives way when its tasks end; or run `claude-orchestrator daemon stop`.",
    );
  if (running) return ok(`running, pid ${running.pid}`);
  return withDaemon(() => Promise.resolve(ok(`starts on demand, in ${homePath()}`)));
}

function settings(): Finding {
  const file = new ConfigFile(homePath());
  const current = file.strict();
  return ok(
    `${existsSync(file.path) ? file.path : "defaults"}: ${current.max_concurrent} at once, permission up to ${ceilingFor(current, env)}`,
  );
}

function cursor(): Finding {
  for (const inProject of [true, false]) {
    const path = configPath(inProject);
    const entry = installedEntry(path);
    if (!entry) continue;
    const missing = [asText(entry["command"]) ?? "", ...asTexts(entry["args"])].find(
      (file) => isAbsolute(file) && !existsSync(file),
    );
    return missing
      ? fail(
          `${path} points to ${missing}, which is gone`,
          `Run \`claude-orchestrator install${inProject ? " --project" : ""}\` again.`,
        )
      : ok(path);
  }
  return ok("no entry, which the terminal does not need; `claude-orchestrator install` adds one");
}

function project(): Finding {
  const file = projectFileHere();
  if (!file) return ok(`no ${PROJECT_FILE} here; \`claude-orchestrator init\` proposes one`);
  return isTrusted(homePath(), file)
    ? ok(`${file.path} is trusted; \`claude-orchestrator doctor --trial\` tries it`)
    : warn(
        `${file.path} is not trusted as it is now, so no task starts here`,
        "Read it, and run `claude-orchestrator trust`.",
      );
}

async function bytesIn(folders: string[]): Promise<number> {
  let bytes = 0;
  // A running task can remove a file under the walk, which then counts what it had seen.
  for (const folder of folders.filter((path) => existsSync(path)))
    await walk(folder, (_path, stat) => (bytes += stat.blocks * 512) >= 0).catch(() => undefined);
  return bytes;
}

const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(bytes < 1e7 ? 1 : 0)} MB`;

async function disk(): Promise<Finding> {
  const home = homePath();
  const limit = new ConfigFile(home).lenient().kept_worktrees;
  const slots = new Pool(home, () => limit).all();
  const pathsOf = (isOwned: boolean): string[] =>
    slots.filter(({ owner }) => Boolean(owner) === isOwned).map(({ path }) => path);
  const kept = await bytesIn(pathsOf(false));
  const used = await bytesIn([join(home, "worktrees"), ...pathsOf(true)]);
  return ok(
    `${megabytes(used)} in tasks' worktrees, and ${megabytes(kept)} in ${pathsOf(false).length} of at most ${limit} kept for reuse, which \`claude-orchestrator clean\` frees`,
  );
}

/** Each check, with the fix to offer if it cannot even be made. */
const CHECKS: [string, () => Finding | Promise<Finding>, string][] = [
  ["node", node, ""],
  ["claude", cli, "Then run `claude-orchestrator doctor` again."],
  ["login", login, "Fix the CLI first."],
  ["billing", billing, "Fix the CLI first."],
  ["hooks", hooks, ""],
  ["user", userCheck, ""],
  ["sandbox", sandboxCheck, ""],
  ["left out", leftOutCheck, ""],
  ["git", git, ""],
  ["daemon", daemon, "Correct that, or set CLAUDE_ORCHESTRATOR_HOME to another folder."],
  ["settings", settings, "Correct that setting, or remove it."],
  ["project", project, "Correct the file, then run `claude-orchestrator trust`."],
  ["disk", disk, ""],
  ["cursor", cursor, "Correct the file, then run `claude-orchestrator install`."],
  ["editor", editorCheck, "Correct the faults above first."],
];

export async function runChecks(): Promise<NamedFinding[]> {
  const findings = [];
  for (const [name, check, fix] of CHECKS) {
    try {
      findings.push({ name, ...(await check()) });
    } catch (error) {
      findings.push({ name, ...fail(messageOf(error), fix) });
    }
  }
  return findings;
}
