import { spawn } from "node:child_process";
import type { Environment } from "../process/marker.js";
import { clipStart } from "../task/text.js";

// Our bookkeeping must run none of the user's hooks, and leave nothing working in the background.
const SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.splitIndex=false",
  "core.safecrlf=false",
  "core.quotePath=false",
  "core.ignoreStat=false",
  "gc.auto=0",
  "maintenance.auto=false",
  "submodule.recurse=false",
].flatMap((setting) => ["-c", setting]);

// A repository needs no identity of its own for our commits.
const IDENTITY = {
  GIT_AUTHOR_NAME: "claude-orchestrator",
  GIT_AUTHOR_EMAIL: "claude-orchestrator@localhost",
  GIT_COMMITTER_NAME: "claude-orchestrator",
  GIT_COMMITTER_EMAIL: "claude-orchestrator@localhost",
};

// Set when a client is started by a git hook; they would point every command at that hook's repository.
const REPOSITORY_VARIABLE =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|PREFIX|NAMESPACE)$/;

export const withoutRepository = (env: Environment): Environment =>
  Object.fromEntries(Object.entries(env).filter(([name]) => !REPOSITORY_VARIABLE.test(name)));

// Only a filter or a network drive that hangs takes this long.
const TIMEOUT_MS = 10 * 60_000;

export interface GitOptions {
  input?: string;
  /** Exit codes other than 0 that are an answer and not a fault. */
  accept?: number[];
  /** Output past this is cut off. */
  maxBytes?: number;
}

export interface GitOutput {
  code: number;
  stdout: string;
  isCut: boolean;
}

/** The system's git, in one directory with one environment. */
export class Git {
  private constructor(
    readonly cwd: string,
    readonly env: Environment,
    private readonly signal?: AbortSignal,
  ) {}

  static in(cwd: string, env: Environment): Git {
    return new Git(cwd, {
      ...withoutRepository(env),
      ...IDENTITY,
      LC_ALL: "C",
      GIT_TERMINAL_PROMPT: "0",
      GIT_OPTIONAL_LOCKS: "0",
    });
  }

  with(env: Environment): Git {
    return new Git(this.cwd, { ...this.env, ...env }, this.signal);
  }

  at(cwd: string): Git {
    return new Git(cwd, this.env, this.signal);
  }

  until(signal: AbortSignal): Git {
    return new Git(this.cwd, this.env, signal);
  }

  run(args: string[], { input, accept = [], maxBytes = Infinity }: GitOptions = {}): Promise<GitOutput> {
    return new Promise((resolve, reject) => {
      const child = spawn("git", [...SETTINGS, ...args], {
        cwd: this.cwd,
        env: this.env,
        signal: this.signal,
        windowsHide: true,
      });
      const deadline = setTimeout(() => child.kill(), TIMEOUT_MS);
      const chunks: Buffer[] = [];
      let size = 0;
      let stderr = "";
      child.on("error", (error) => {
        clearTimeout(deadline);
        reject(new Error(`git could not run in ${this.cwd}: ${error.message}`, { cause: error }));
      });
      if (child.pid === undefined) return;
      child.stdout.on("data", (chunk: Buffer) => {
        if (size <= maxBytes) chunks.push(chunk);
        else child.kill();
        size += chunk.length;
      });
      child.stderr
        .setEncoding("utf8")
        .on("data", (text: string) => (stderr = clipStart(stderr + text, 1000)));
      child.stdin.on("error", () => undefined).end(input);
      child.on("close", (code) => {
        clearTimeout(deadline);
        const isCut = size > maxBytes;
        if (isCut || code === 0 || accept.includes(code ?? -1))
          resolve({ code: code ?? 0, stdout: Buffer.concat(chunks).toString(), isCut });
        else
          reject(
            new Error(
              `git ${args.find((arg) => /^[a-z-]+$/.test(arg) && arg !== "-c")} failed in ${this.cwd}: ${stderr.trim() || "it was ended"}`,
            ),
          );
      });
    });
  }

  async line(args: string[], options?: GitOptions): Promise<string> {
    return (await this.run(args, options)).stdout.replace(/\n$/, "");
  }

  /** The fields of a command run with `-z`. */
  async fields(args: string[], options?: GitOptions): Promise<string[]> {
    return (await this.run(args, options)).stdout.split("\0").slice(0, -1);
  }
}

export const nulTerminated = (items: string[]): string => items.map((item) => `${item}\0`).join("");
