import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  chownSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, resolve } from "node:path";
import { findProcess, listProcesses } from "../../src/system/process/process-table.js";
import { Agent } from "./agent.js";
import { ScriptedModel } from "./model.js";
import { isRoot, product, realCli, TEMP, USER } from "./programs.js";
import { until } from "./until.js";

// The SDK's transport cannot start a process as another user, so the process changes user itself.
const BECOME_USER = [
  "--import",
  `data:text/javascript,process.setgroups([]);process.setgid(${USER.gid});process.setuid(${USER.uid})`,
];

/** A process's `cmdline` or `environ`, as words. */
export const procText = (pid, part) => readFileSync(`/proc/${pid}/${part}`, "latin1").replaceAll("\0", " ");

function signal(pid, name) {
  try {
    process.kill(pid, name);
  } catch {
    // It has ended meanwhile.
  }
}

export const isAlive = (pid) => findProcess(Number(pid)) !== undefined;

/** A user with a home, a project and a scripted model of their own, all thrown away afterwards. */
export class World {
  agents = [];
  children = [];

  /**
   * Most tests' commands signal through files outside the project, so their user has chosen `full` in
   * config.json. With `onDefaults` there are no settings at all.
   */
  static async create({
    asRoot = false,
    installsCli = true,
    onDefaults = false,
    entry = product().entry,
  } = {}) {
    const world = new World();
    world.defaults = onDefaults ? {} : { permission: "full" };
    world.user = asRoot ? {} : USER;
    world.entry = entry;
    world.root = realpathSync(mkdtempSync(join(TEMP, "world-")));
    world.own(world.root);
    world.userHome = world.mkdir(join(world.root, "user"));
    world.project = world.mkdir(join(world.root, "project"));
    world.home = join(world.userHome, ".claude-orchestrator");
    world.model = await ScriptedModel.start();
    world.env = {
      HOME: world.userHome,
      PATH: product().path,
      SHELL: "/bin/bash",
      LANG: "C.UTF-8",
      TMPDIR: world.mkdir(join(world.root, "tmp")),
      ANTHROPIC_BASE_URL: world.model.url,
      ANTHROPIC_API_KEY: "scripted-key",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_AUTOUPDATER: "1",
      CLAUDE_ORCHESTRATOR_PROCESSES: process.env.CLAUDE_ORCHESTRATOR_PROCESSES,
      CLAUDE_ORCHESTRATOR_CLAUDE: installsCli ? realCli() : undefined,
    };
    if (!onDefaults) world.configure({});
    return world;
  }

  /** Environment for a subscription in place of a key. */
  static subscription = (token = "scripted-token") => ({
    ANTHROPIC_API_KEY: undefined,
    CLAUDE_CODE_OAUTH_TOKEN: token,
  });

  own(path) {
    if (this.user.uid) chownSync(path, this.user.uid, this.user.gid);
  }

  path(name) {
    return resolve(this.project, name);
  }

  mkdir(path) {
    if (existsSync(path)) return path;
    this.mkdir(dirname(path));
    mkdirSync(path);
    this.own(path);
    return path;
  }

  write(name, content, mode = undefined) {
    const path = this.path(name);
    this.mkdir(dirname(path));
    writeFileSync(path, content);
    this.own(path);
    if (mode) chmodSync(path, mode);
    return path;
  }

  read(name) {
    return existsSync(this.path(name)) ? readFileSync(this.path(name), "utf8") : undefined;
  }

  settingsText(settings) {
    return JSON.stringify({ ...settings, defaults: { ...this.defaults, ...settings.defaults } });
  }

  configure(settings) {
    return this.write(
      join(this.home, "config.json"),
      typeof settings === "string" ? settings : this.settingsText(settings),
    );
  }

  claudeSettings(settings, folder = this.userHome) {
    this.write(join(folder, ".claude", "settings.json"), JSON.stringify(settings));
  }

  /** Tasks then run in the stand-in, whose prompts are made by `acts`. */
  useStandIn() {
    const source = readFileSync(new URL("stand-in.mjs", import.meta.url), "utf8");
    this.env.CLAUDE_ORCHESTRATOR_CLAUDE = this.write(
      join(this.root, "stand-in.mjs"),
      `#!${product().node}\n${source}`,
      0o755,
    );
  }

  sh(script, cwd = this.project) {
    const identity = {
      GIT_AUTHOR_NAME: "test",
      GIT_AUTHOR_EMAIL: "test@localhost",
      GIT_COMMITTER_NAME: "test",
      GIT_COMMITTER_EMAIL: "test@localhost",
    };
    const env = { ...this.env, ...identity, GIT_OPTIONAL_LOCKS: "0" };
    return execFileSync("/bin/bash", ["-ec", script], {
      cwd,
      env,
      encoding: "utf8",
      stdio: "pipe",
      maxBuffer: 1 << 28,
      ...this.user,
    }).trimEnd();
  }

  repo(files = { "a.txt": "one\n" }) {
    for (const [name, content] of Object.entries(files)) this.write(name, content);
    this.sh("git init -q -b main && git add -A && git commit -qm start");
  }

  worktrees() {
    return existsSync(join(this.home, "worktrees")) ? readdirSync(join(this.home, "worktrees")) : [];
  }

  environment(changes = {}) {
    return Object.fromEntries(
      Object.entries({ ...this.env, ...changes }).filter(([, value]) => value !== undefined),
    );
  }

  async connect({ env, cwd = this.project, entry = this.entry, ...abilities } = {}) {
    const args = [...(isRoot && this.user.uid ? BECOME_USER : []), entry];
    const agent = await Agent.connect(
      { command: product().node, args, cwd, env: this.environment(env) },
      abilities,
    );
    this.agents.push(agent);
    return agent;
  }

  /** Starts a program; `done` resolves when it has exited. */
  launch(file, args, { env, cwd = this.project, input, detached } = {}) {
    const child = spawn(file, args, { cwd, env: this.environment(env), detached, ...this.user });
    const running = { child, stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"])
      child[name].setEncoding("utf8").on("data", (text) => (running[name] += text));
    child.stdin.on("error", () => {});
    if (input !== null) child.stdin.end(input);
    running.done = once(child, "close").then(([code]) => ({
      code,
      stdout: running.stdout,
      stderr: running.stderr,
    }));
    this.children.push(child);
    return running;
  }

  start(args, options = undefined) {
    return this.launch(product().node, [this.entry, ...args], options);
  }

  cli(args, options = undefined) {
    return this.start(args, options).done;
  }

  async daemon(options = undefined) {
    return JSON.parse((await this.cli(["daemon", "status", "--json"], options)).stdout);
  }

  async killDaemon() {
    const { pid } = await this.daemon();
    process.kill(pid, "SIGKILL");
    await until(() => !isAlive(pid));
  }

  /** As a power cut does: the watchdog goes too. */
  async cutPower() {
    const pid = this.lockHolder();
    const watchdog = listProcesses().find(
      (entry) => entry.parent === pid && procText(entry.pid, "cmdline").includes("watchdog"),
    );
    for (const each of [watchdog.pid, pid]) process.kill(each, "SIGKILL");
    await until(() => !isAlive(pid));
  }

  /** Whatever was started in this world: all of it inherits the world's TMPDIR. */
  processes() {
    const belongs = (pid) => {
      try {
        return procText(pid, "environ").includes(`=${this.root}/`);
      } catch {
        return false;
      }
    };
    return listProcesses()
      .map(({ pid }) => pid)
      .filter(belongs);
  }

  /** The pid of the live daemon that holds the home's lock. Asking the command would take half a second. */
  lockHolder() {
    const folder = join(this.env.CLAUDE_ORCHESTRATOR_HOME ?? this.home, "lock");
    try {
      const link = readlinkSync(join(folder, String(Math.max(...readdirSync(folder).map(Number)))));
      const pid = parseInt(link, 10);
      return link === `${pid}@${findProcess(pid)?.identity}` ? pid : undefined;
    } catch {
      return undefined;
    }
  }

  /** As `daemon stop --force` does, but without waiting. */
  stopDaemon() {
    const pid = this.lockHolder();
    if (pid) signal(pid, "SIGTERM");
  }

  async closeClients() {
    await Promise.all(this.agents.map((agent) => agent.close()));
    for (const child of this.children) child.kill("SIGKILL");
  }

  /** Throws if a process outlives the daemon, or if the daemon logged a fault. */
  async destroy() {
    await this.closeClients();
    try {
      // A relay may have been starting a daemon as it was closed.
      await until(() => this.processes().length === 0 || this.stopDaemon(), 20_000).catch(() => {
        const left = this.processes().map((pid) => `${pid} ${procText(pid, "cmdline")}`);
        throw new Error(`Processes were left behind:\n${left.join("\n")}`);
      });
      const log = this.read(join(this.home, "daemon.log")) ?? "";
      if (/unexpected error/.test(log)) throw new Error(`The daemon logged a fault:\n${log}`);
    } finally {
      for (const pid of this.processes()) signal(pid, "SIGKILL");
      this.model.close();
      rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
    }
  }
}
