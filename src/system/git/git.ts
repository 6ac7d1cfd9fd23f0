import { isUtf8 } from "node:buffer";
import { existsSync } from "node:fs";
import { delimiter, isAbsolute } from "node:path";
import { delay, fromEvent, merge, of, type Observable } from "rxjs";
import { errnoOf, Refusal } from "../failure.js";
import { capture } from "../process/capture.js";
import type { Environment } from "../process/environment.js";
import { pathFromBytes, rawPath } from "./raw-path.js";

// Our bookkeeping must run none of the user's hooks, and leave nothing working in the background.
const SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.splitIndex=false",
  "core.safecrlf=false",
  "core.quotePath=false",
  "core.longpaths=true",
  "core.ignoreStat=false",
  "index.sparse=false",
  "gc.auto=0",
  "maintenance.auto=false",
  "submodule.recurse=false",
  "merge.directoryRenames=false",
].flatMap((setting) => ["-c", setting]);

export const OUR_EMAIL = "claude-orchestrator@localhost";

// A repository needs no identity of its own for our commits.
const IDENTITY = {
  GIT_AUTHOR_NAME: "claude-orchestrator",
  GIT_AUTHOR_EMAIL: OUR_EMAIL,
  GIT_COMMITTER_NAME: "claude-orchestrator",
  GIT_COMMITTER_EMAIL: OUR_EMAIL,
};

// Set when a client is started by a git hook; they would point every command at that hook's repository.
const REPOSITORY_VARIABLE =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|PREFIX|NAMESPACE)$/;

export const withoutRepository = (env: Environment): Environment =>
  Object.fromEntries(Object.entries(env).filter(([name]) => !REPOSITORY_VARIABLE.test(name)));

// Only a filter or a network drive that hangs takes this long.
const TIMEOUT_MS = 10 * 60_000;

export type Settings = [key: string, value: string][];

// Unlike `-c`, these take a key that holds "=". They come after any that the user has set in the same way.
export function withSettingsIn(env: Environment, settings: Settings): Environment {
  const first = Number(env["GIT_CONFIG_COUNT"]) || 0;
  const variables = settings.flatMap(([key, value], at): Settings => [
    [`GIT_CONFIG_KEY_${first + at}`, key],
    [`GIT_CONFIG_VALUE_${first + at}`, value],
  ]);
  return { ...env, ...Object.fromEntries(variables), GIT_CONFIG_COUNT: String(first + settings.length) };
}

/** With an entry such as `./node_modules/.bin`, a task's own `git` would be found in its folder. */
const withAbsolutePath = (env: Environment): Environment =>
  env["PATH"] === undefined
    ? env
    : { ...env, PATH: env["PATH"].split(delimiter).filter(isAbsolute).join(delimiter) };

export interface GitOptions {
  /** A list is sent with a NUL after each item, as `-z --stdin` reads it. */
  input?: string | string[];
  /** Exit codes other than 0 that are an answer and not a fault. */
  accept?: number[];
  /** Output past this is cut off. */
  maxBytes?: number;
}

export interface GitOutput {
  code: number;
  stdout: Buffer;
  /** The end of it. */
  stderr: string;
  isCut: boolean;
}

/** Once the signal has fired, each command gets only this long. */
interface Limit {
  signal: AbortSignal;
  graceMs: number;
}

/** The system's git, in one directory with one environment. */
export class Git {
  private constructor(
    readonly cwd: string,
    readonly env: Environment,
    private readonly limits: Limit[] = [],
    private readonly settings: Settings = [],
  ) {}

  static in(cwd: string, env: Environment): Git {
    return new Git(cwd, {
      ...withAbsolutePath(withoutRepository(env)),
      ...IDENTITY,
      LC_ALL: "C",
      GIT_TERMINAL_PROMPT: "0",
      GIT_OPTIONAL_LOCKS: "0",
    });
  }

  with(env: Environment): Git {
    return new Git(this.cwd, { ...this.env, ...env }, this.limits, this.settings);
  }

  /** These replace any that were given before. */
  withSettings(settings: Settings): Git {
    return new Git(this.cwd, this.env, this.limits, settings);
  }

  andSettings(settings: Settings): Git {
    return this.withSettings([...this.settings, ...settings]);
  }

  at(cwd: string): Git {
    return new Git(cwd, this.env, this.limits, this.settings);
  }

  until(signal: AbortSignal, graceMs = 0): Git {
    return new Git(this.cwd, this.env, [...this.limits, { signal, graceMs }], this.settings);
  }

  async run(
    args: string[],
    { input, accept = [], maxBytes = Infinity }: GitOptions = {},
  ): Promise<GitOutput> {
    const name = `git ${args.find((arg) => /^[a-z][a-z-]*$/.test(arg))}`;
    const stdin = Array.isArray(input) ? input.map((item) => `${item}\0`).join("") : input;
    const {
      code,
      stdout,
      stderr,
      isCut = false,
      timedOut,
      spawnError,
    } = await capture(
      {
        file: "git",
        args: [...SETTINGS, ...args],
        cwd: this.cwd,
        env: withSettingsIn(this.env, this.settings),
      },
      { input: stdin && rawPath(stdin), maxBytes, timeoutMs: TIMEOUT_MS, end$: this.overdue$() },
    );
    if (spawnError) throw this.notStarted(spawnError);
    if (timedOut)
      throw new Error(
        `${name} did not finish in ${this.cwd}, and was ended. A git filter or a network drive may hang.`,
      );
    if (isCut || code === 0 || accept.includes(code ?? -1)) return { code: code ?? 0, stdout, stderr, isCut };
    throw new Error(`${name} failed in ${this.cwd}: ${stderr.trim() || "it was ended"}`);
  }

  /** For a command that answers with its exit code. By default 1 and 128 mean no. */
  async succeeds(args: string[], options?: GitOptions): Promise<boolean> {
    return (await this.run(args, { accept: [1, 128], ...options })).code === 0;
  }

  async line(args: string[], options?: GitOptions): Promise<string> {
    return (await this.run(args, options)).stdout.toString().replace(/\n$/, "");
  }

  async lines(args: string[], options?: GitOptions): Promise<string[]> {
    return (await this.line(args, options)).split("\n").filter(Boolean);
  }

  /** The fields of a command run with `-z`. */
  async fields(args: string[], options?: GitOptions): Promise<string[]> {
    return fieldsOf((await this.run(args, options)).stdout);
  }

  private overdue$(): Observable<unknown> {
    const limits = this.limits.map(({ signal, graceMs }) =>
      (signal.aborted ? (of(0) as Observable<unknown>) : fromEvent(signal, "abort")).pipe(delay(graceMs)),
    );
    return merge(...limits);
  }

  // Node says "spawn git ENOENT" also when it is the directory that is missing.
  private notStarted(error: Error): Error {
    if (errnoOf(error) !== "ENOENT") return new Error(`git could not start in ${this.cwd}: ${error.message}`);
    if (existsSync(this.cwd)) return new Refusal("invalid_state", "git is not on PATH. Install it.");
    return new Refusal(
      "invalid_state",
      `${this.cwd} was moved or deleted. Put it back and try again; the task's work is kept.`,
    );
  }
}

export function fieldsOf(output: Buffer): string[] {
  if (isUtf8(output)) return output.toString().split("\0").slice(0, -1);
  const fields = output.toString("latin1").split("\0").slice(0, -1);
  return fields.map((field) => pathFromBytes(Buffer.from(field, "latin1")));
}
