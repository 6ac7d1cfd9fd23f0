import { resolve } from "node:path";
import { Option } from "commander";
import { taskOptions } from "../task/options.js";
import { collect, type CliCommand } from "./command.js";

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

/** A flag for each task option. Values go as text: the daemon reads and checks them as it does a model's. */
export function withTaskFlags(command: CliCommand): CliCommand {
  for (const [name, schema] of Object.entries(taskOptions.shape)) {
    const option = flagOf(name);
    option.description =
      name === "working_directory" ? "Default: the current directory" : (schema.unwrap().description ?? "");
    command.addOption(LISTS.includes(name) ? option.argParser(collect) : option);
  }
  return command.option("--no-prove", "Even if it is the default");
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
