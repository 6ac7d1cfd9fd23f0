// A command that only calls a tool and prints gets its flags from that tool's schema.
import { Option } from "commander";
import type { JsonSchema } from "../api/arguments.js";
import { TOOL_LIST } from "../api/tool-list.js";
import type { Reply, ToolName } from "../api/tools/index.js";
import type { Session } from "../daemon/client/session.js";
import { collect, EXIT, textFrom, withSession, type CliCommand, type JsonFlag } from "./command.js";
import { printJson } from "./terminal.js";

type Values = Record<string, unknown>;

/** What people call a tool's arguments, where that differs. */
const NAMES: Record<string, string> = { task_id: "task", task_ids: "tasks", all_projects: "all" };
const SHORT_FLAGS: Record<string, string> = {
  all_projects: "a",
  branch: "b",
  dry_run: "n",
  force: "f",
  interrupt: "i",
};

const argumentsOf = (tool: ToolName): [string, JsonSchema][] =>
  Object.entries(TOOL_LIST.tools.find(({ name }) => name === tool)?.inputSchema.properties ?? {});

function flagFor(
  name: string,
  { anyOf, type = anyOf && "array", description = "", items, enum: choices = items?.enum }: JsonSchema,
): Option {
  const long = `--${(NAMES[name] ?? name).replaceAll("_", "-")}`;
  const value =
    choices?.join("|") ??
    (type === "number" || type === "integer" ? "n" : type === "object" ? "json" : "text");
  const option = new Option(
    `${SHORT_FLAGS[name] ? `-${SHORT_FLAGS[name]}, ` : ""}${long}${type === "boolean" ? "" : ` <${value}>`}`,
    type === "array" ? `${description || "One of those"}; may be repeated` : description,
  );
  return type === "array" ? option.argParser(collect) : option;
}

/**
 * Adds a flag for each of a tool's arguments but `except`, and returns what reads them back.
 * Values go as text: the daemon reads and checks them as it does a model's.
 */
export function addFlags(command: CliCommand, tool: ToolName, except: string[]): () => Values {
  const flags = argumentsOf(tool)
    .filter(([name]) => !except.includes(name))
    .map(([name, schema]) => ({ name, option: flagFor(name, schema) }));
  for (const { option } of flags) command.addOption(option);
  return () =>
    Object.fromEntries(
      flags.map(({ name, option }) => [name, command.getOptionValue(option.attributeName())]),
    );
}

interface ToolCommand<Name extends ToolName, Flags> {
  tool: Name;
  /** Its arguments are the tool's, by the names that people use. A `message` may come on stdin. */
  usage: string;
  summary: string;
  examples: string[];
  /** Changes the arguments before the call. */
  adapt?: (args: Values) => Values;
  /** Not called under `--json`, which prints the answer that an agent gets. */
  print?: (data: Reply<Name>["data"], flags: Flags) => void;
  exitCode?: (data: Reply<Name>["data"]) => number;
  /** For flags with which the command does something else than call the tool. */
  instead?: (flags: Flags) => ((session: Session) => Promise<void>) | undefined;
  /** In place of those two, for a command that goes on after the call. */
  then?: (session: Session, reply: Reply<Name>, flags: Flags & JsonFlag) => Promise<number>;
}

export function toolCommand<Name extends ToolName, Flags = object>(
  program: CliCommand,
  { tool, usage, summary, examples, adapt, print, exitCode, then, instead }: ToolCommand<Name, Flags>,
): CliCommand {
  const command = program.subcommand(usage, summary, examples);
  const names = command.registeredArguments.map(
    (argument) => Object.keys(NAMES).find((name) => NAMES[name] === argument.name()) ?? argument.name(),
  );
  // `task_id` never becomes a flag, even where the command takes a list of tasks.
  const readFlags = addFlags(command, tool, [...names, "task_id"]);
  return command.jsonOption().action(async () => {
    const flags = command.opts<Flags & JsonFlag>();
    const other = instead?.(flags);
    if (other) return withSession(other);
    const args: Values = {
      ...readFlags(),
      ...Object.fromEntries(names.map((name, at) => [name, command.processedArgs[at]])),
    };
    if ("message" in args) args["message"] = await textFrom(args["message"] as string[], "message");
    await withSession(async (session) => {
      const reply = await session.call(tool, adapt?.(args) ?? args);
      if (then) return then(session, reply, flags);
      if (flags.json) printJson(reply.answer);
      else print?.(reply.data, flags);
      return exitCode?.(reply.data) ?? EXIT.ok;
    });
  });
}
