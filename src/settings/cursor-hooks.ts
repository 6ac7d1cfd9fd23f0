import { existsSync, readFileSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { realPath } from "../process/disk.js";
import { decodeText } from "../task/text.js";
import { HOOKS_FILE, OUR_HOOK } from "../wire/cursor.js";
import { parseJsonc } from "./jsonc.js";

const wordsOf = (command: string): string[] =>
  (command.match(/(?:'[^']*'|"[^"]*"|\\'|[^\s'"])+/g) ?? []).map((word) =>
    word.replace(/'([^']*)'|"([^"]*)"|\\(')/g, "$1$2$3"),
  );

function ourCommandsIn(folder: string): (string | undefined)[] {
  try {
    const { hooks } = parseJsonc(decodeText(readFileSync(join(folder, HOOKS_FILE)))) as {
      hooks: Record<string, { command: string }[] | undefined>;
    };
    return ["afterMCPExecution", "stop"].map(
      (event) => hooks[event]?.find(({ command }) => OUR_HOOK.test(command))?.command,
    );
  } catch {
    return [];
  }
}

/** Whether the folder's .cursor has our hooks, and whether they could wake a chat for the tasks of this home. */
export function hooksIn(folder: string, home: string, userHome: string): "absent" | "broken" | "working" {
  const commands = ourCommandsIn(folder);
  const works = (command = ""): boolean => {
    const [node = "", script = "", , named = join(userHome, ".claude-orchestrator")] = wordsOf(command);
    return (
      (!isAbsolute(node) || existsSync(node)) && existsSync(script) && realPath(named) === realPath(home)
    );
  };
  return !commands.some(Boolean)
    ? "absent"
    : commands.every((command) => works(command))
      ? "working"
      : "broken";
}
