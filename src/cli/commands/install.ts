import { addServer, removeServer, SERVER_NAME } from "../cursor/mcp-json.js";
import { configPath, installRule, removeRule } from "../cursor/files.js";
import { serverEntry } from "../cursor/entry.js";
import type { CliCommand } from "../command.js";
import { out } from "../terminal.js";

export function install(program: CliCommand): void {
  program
    .subcommand("install", "add the server to Cursor", ["install", "install --project", "install --print"])
    .option("--project", "to this folder's .cursor/mcp.json, with the rule that teaches the agent")
    .option("--print", "only show the entry, for any other MCP client")
    .action(({ project = false, print }: { project?: boolean; print?: boolean }) => {
      const entry = serverEntry();
      if (print) return out.line(JSON.stringify({ mcpServers: { [SERVER_NAME]: entry } }, null, 2));
      const path = configPath(project);
      out.line(
        addServer(path, entry)
          ? `Added to ${path}. Turn it on in Cursor's MCP settings if Cursor asks.`
          : `${path} has it already.`,
      );
      if (project) out.line(installRule());
    });
}

export function uninstall(program: CliCommand): void {
  program
    .subcommand("uninstall", "remove the server from Cursor; tasks and their work stay", [
      "uninstall",
      "uninstall --project",
    ])
    .option("--project", "from this folder's .cursor, with the rule")
    .action(({ project = false }: { project?: boolean }) => {
      const path = configPath(project);
      out.line(removeServer(path) ? `Removed from ${path}.` : `${path} does not have it.`);
      if (project) out.line(removeRule());
    });
}
