import { resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { type Command, Option } from "commander";
import { Session } from "../client/session.js";
import { Refusal } from "../task/failure.js";
import { taskOptions } from "../task/options.js";
import { decodeText } from "../task/text.js";

// What the subcommands share.

export const EXIT = { ok: 0, failed: 1, refused: 2, needsInput: 3, timedOut: 124, detached: 130 } as const;

export interface JsonFlag {
  json?: boolean;
}

export function subcommand(parent: Command, usage: string, description: string, examples: string[]): Command {
  return parent
    .command(usage)
    .description(description)
    .addHelpText(
      "after",
      `\nExamples:\n${examples.map((example) => `  claude-orchestrator ${example}`).join("\n")}`,
    );
}

export const jsonOption = (): Option => new Option("--json", "print what the matching tool answers");

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** Runs a command as a client of the daemon. What it returns is the exit code. */
export async function withSession(work: (session: Session) => Promise<number | void>): Promise<void> {
  const session = await Session.open();
  try {
    process.exitCode = (await work(session)) ?? EXIT.ok;
  } finally {
    await session.close();
  }
}

/** The words given, or stdin when there are none or just "-". */
export async function textFrom(words: string[], what: string): Promise<string> {
  if (words.length > 0 && words.join() !== "-") return words.join(" ");
  if (process.stdin.isTTY && words.length === 0)
    throw new Refusal("invalid_argument", `Give the ${what} as an argument or on stdin.`);
  return decodeText(await buffer(process.stdin));
}

const LISTS = ["allowed_tools", "protect", "after"];

const PLACEHOLDERS: Record<string, string> = {
  max_turns: "n",
  max_budget_usd: "usd",
  timeout_seconds: "n",
  verify_retries: "n",
  working_directory: "dir",
  allowed_tools: "tools",
  isolation: "none|worktree",
  setup: "command",
  verify: "command",
  protect: "glob",
  after: "task",
  permission: "level",
  output_schema: "json",
  effort: "level",
};

const flagOf = (name: string): Option =>
  new Option(`--${name.replaceAll("_", "-")} <${PLACEHOLDERS[name] ?? "text"}>`);

/** A flag for each task option. Values go as text: the daemon reads and checks them as it does a model's. */
export function addTaskOptions(command: Command): Command {
  for (const [name, schema] of Object.entries(taskOptions.shape)) {
    const option = flagOf(name);
    option.description =
      name === "working_directory" ? "Default: the current directory" : (schema.unwrap().description ?? "");
    command.addOption(LISTS.includes(name) ? option.argParser(collect) : option);
  }
  return command;
}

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
