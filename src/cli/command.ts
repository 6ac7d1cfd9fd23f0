import { once } from "node:events";
import { resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { Command, InvalidArgumentError, Option } from "commander";
import { Session } from "../client/session.js";
import { Refusal } from "../task/failure.js";
import { taskOptions } from "../task/options.js";
import { decodeText } from "../task/text.js";

// What the subcommands share.

export const EXIT = { ok: 0, failed: 1, refused: 2, needsInput: 3, timedOut: 124, detached: 130 } as const;

export interface JsonFlag {
  json?: boolean;
}

/** Commander's command, with the steps that our subcommands repeat. */
export class CliCommand extends Command {
  override createCommand(name?: string): CliCommand {
    return new CliCommand(name);
  }

  subcommand(usage: string, description: string, examples: string[]): CliCommand {
    const lines = examples.map((example) => `  claude-orchestrator ${example}`);
    return this.command(usage)
      .description(description)
      .addHelpText("after", `\nExamples:\n${lines.join("\n")}`);
  }

  jsonOption(): this {
    return this.option("--json", "print what the matching tool answers");
  }

  /** A flag for each task option. Values go as text: the daemon reads and checks them as it does a model's. */
  taskOptions(): this {
    for (const [name, schema] of Object.entries(taskOptions.shape)) {
      const option = flagOf(name);
      option.description =
        name === "working_directory" ? "Default: the current directory" : (schema.unwrap().description ?? "");
      this.addOption(LISTS.includes(name) ? option.argParser(collect) : option);
    }
    return this.option("--no-prove", "Even if it is the default");
  }

  /** An action that runs as a client of the daemon. What it returns is the exit code. */
  sessionAction<Args extends unknown[]>(
    work: (session: Session, ...args: Args) => Promise<number | void>,
  ): this {
    return this.action((...args) => withSession((session) => work(session, ...(args as Args))));
  }
}

/** A parser for a flag's number. */
export const numberLike =
  (pattern: RegExp, expected: string, max = Infinity) =>
  (text: string): number => {
    if (!pattern.test(text) || Number(text) > max) throw new InvalidArgumentError(`It must be ${expected}.`);
    return Number(text);
  };

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** For a command that has to read stdin before it connects. */
export async function withSession(work: (session: Session) => Promise<number | void>): Promise<void> {
  const session = await Session.open();
  // After `daemon stop` the link does not reconnect, and nothing would ever end a wait.
  const orphaned = once(process, "beforeExit").then(() => {
    throw new Refusal(
      "disconnected",
      "The daemon was stopped. `claude-orchestrator report` shows what became of the tasks.",
    );
  });
  try {
    process.exitCode = (await Promise.race([work(session), orphaned])) ?? EXIT.ok;
  } finally {
    await session.close();
  }
}

/** The words given, or stdin when there are none or just "-". */
export async function textFrom(words: string[], what: string): Promise<string> {
  if (words.length > 0 && words.join() !== "-") return words.join(" ");
  if (process.stdin.isTTY && words.length === 0)
    throw new Refusal("invalid_argument", `Give the ${what} as an argument or on stdin.`);
  return exactText(await buffer(process.stdin), what);
}

/** A guess at another encoding would hand the subagent other words than were written. */
export function exactText(bytes: Buffer, what: string): string {
  try {
    return decodeText(bytes, { fatal: true });
  } catch {
    throw new Refusal(
      "invalid_argument",
      `The ${what} is not UTF-8. Save it as UTF-8, or convert it: iconv -f WINDOWS-1252 -t UTF-8`,
    );
  }
}

const LISTS = ["allowed_tools", "protect", "test_files", "setup_inputs", "after"];

const PLACEHOLDERS: Record<string, string> = {
  max_turns: "n",
  max_budget_usd: "usd",
  timeout_seconds: "n",
  verify_retries: "n",
  api_retries: "n",
  working_directory: "dir",
  allowed_tools: "tools",
  isolation: "none|worktree",
  base: "revision",
  setup: "command",
  verify: "command",
  protect: "glob",
  test_files: "glob",
  setup_inputs: "glob",
  after: "task",
  permission: "level",
  output_schema: "json",
  effort: "level",
};

const flagOf = (name: string): Option =>
  new Option(
    name === "prove" ? "--prove" : `--${name.replaceAll("_", "-")} <${PLACEHOLDERS[name] ?? "text"}>`,
  );

export function taskOptionsFrom(flags: object): Record<string, unknown> {
  const values = Object.keys(taskOptions.shape).map((name): [string, unknown] => [
    name,
    (flags as Record<string, unknown>)[flagOf(name).attributeName()],
  ]);
  const options = Object.fromEntries(values);
  const place = options["working_directory"];
  return {
    ...options,
    working_directory: typeof place === "string" && !/^(~|file:)/.test(place) ? resolve(place) : place,
  };
}
