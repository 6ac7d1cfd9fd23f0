import { asObject, asText } from "../../agent/json.js";
import { serverEntry } from "../../cursor/install/entry.js";
import { configPath, hooksPath, installRule, removeRule, sharingNote } from "../../cursor/install/files.js";
import { addHooks, hasOurHooks, removeHooks } from "../../cursor/install/hooks-json.js";
import { openJson } from "../../cursor/install/json-edit.js";
import { addServer, installedEntry, removeServer, SERVER_NAME } from "../../cursor/install/mcp-json.js";
import type { CliCommand } from "../command.js";
import { out } from "../terminal.js";

interface Flags {
  project?: boolean;
  hooks?: boolean;
  print?: boolean;
}

export function install(program: CliCommand): void {
  program
    .subcommand("install", "add the server to Cursor", [
      "install --hooks",
      "install --project",
      "install --print",
    ])
    .option("--hooks", "also have a chat woken when its tasks end, so that its agent need not poll")
    .option("--project", "to this folder's .cursor, with the rule that teaches the agent")
    .option("--print", "only show the entry, for any other MCP client")
    .action(async ({ project = false, hooks, print }: Flags) => {
      const entry = serverEntry(!print);
      if (print) return out.line(JSON.stringify({ mcpServers: { [SERVER_NAME]: entry } }, null, 2));
      const report = async (path: string, isChanged: boolean, added: string): Promise<void> => {
        out.line(isChanged ? added : `${path} has it already.`);
        const note = isChanged && (await sharingNote(path));
        if (note) out.line(note, "yellow");
      };
      const [config, hooksFile] = [configPath(project), hooksPath(project)];
      // So that a fault in it changes neither file.
      if (hooks) openJson(hooksFile, "hooks");
      await report(
        config,
        addServer(config, entry),
        `Added to ${config}. Turn it on in Cursor's MCP settings if Cursor asks.`,
      );
      if (project) out.line(installRule());
      // Hooks that are there must follow the package when it moves.
      if (!hooks && !hasOurHooks(hooksFile)) return;
      const home = asText(asObject(installedEntry(config)?.["env"])["CLAUDE_ORCHESTRATOR_HOME"]);
      await report(hooksFile, addHooks(hooksFile, entry, home), `Added two hooks to ${hooksFile}.`);
    });
}

export function uninstall(program: CliCommand): void {
  program
    .subcommand("uninstall", "remove the server and its hooks from Cursor; tasks and their work stay", [
      "uninstall",
      "uninstall --project",
    ])
    .option("--project", "from this folder's .cursor, with the rule")
    .action(({ project = false }: Flags) => {
      const path = configPath(project);
      out.line(removeServer(path) ? `Removed from ${path}.` : `${path} does not have it.`);
      if (removeHooks(hooksPath(project))) out.line(`Removed the hooks from ${hooksPath(project)}.`);
      if (project) out.line(removeRule());
    });
}
