import { CommanderError } from "commander";
import { errorOf } from "../api/words.js";
import { errnoOf, toFailure } from "../system/failure.js";
import { ownRelease } from "../system/release.js";
import { CliCommand, EXIT } from "./command.js";
import { err, printJson, safe } from "./terminal.js";
import { factInWords } from "./words.js";

type AddCommand = (program: CliCommand) => void;

// Most of a command's time is loading modules, so only the file of the one that is run is loaded.
const COMMANDS: [names: string[], file: () => Promise<Record<string, unknown>>][] = [
  [["install", "uninstall"], () => import("./commands/install.js")],
  [["init"], () => import("./commands/init.js")],
  [["trust", "clean"], () => import("./commands/project.js")],
  [["doctor"], () => import("./commands/doctor.js")],
  [["run", "send", "verify", "land"], () => import("./commands/start.js")],
  [["report", "list", "show", "logs", "wait"], () => import("./commands/look.js")],
  [["steer", "answer", "stop", "discard", "resume"], () => import("./commands/control.js")],
  [["diff", "merge", "undo"], () => import("./commands/changes.js")],
  [["attach"], () => import("./commands/attach.js")],
  [["dashboard"], () => import("./commands/dashboard.js")],
  [["daemon"], () => import("./commands/daemon.js")],
];

/** The named one, or all of them for help and for a name that is none. Each file exports a function of each command's name. */
function load(wanted: string | undefined): Promise<AddCommand[]> {
  const all = COMMANDS.flatMap(([names, file]) => names.map((name) => ({ name, file })));
  const named = all.filter(({ name }) => name === wanted);
  return Promise.all(
    (named.length > 0 ? named : all).map(async ({ name, file }) => (await file())[name] as AddCommand),
  );
}

export async function main(): Promise<void> {
  // A reader such as `head` has seen enough.
  for (const stream of [process.stdout, process.stderr])
    stream.on("error", (error) => process.exit(errnoOf(error) === "EPIPE" ? process.exitCode : EXIT.failed));

  const program = new CliCommand("claude-orchestrator")
    .description(
      "Claude CLI subagents for Cursor's agent, and for you. With no command it is an MCP server on stdio.\nWherever a task is named, its name or the beginning of its id will do.",
    )
    .version(ownRelease().version)
    .showHelpAfterError("(--help shows the usage)")
    .addHelpText(
      "after",
      '\nExamples:\n  claude-orchestrator run --plan TODO.md\n  claude-orchestrator report\n  claude-orchestrator run "Fix the failing test" --verify "npm test"\n  claude-orchestrator install',
    )
    .exitOverride();
  for (const add of await load(process.argv[2])) add(program);

  let wantsJson = false;
  program.hook("preAction", (_program, command) => void (wantsJson = command.opts()["json"] === true));
  try {
    await program.parseAsync();
  } catch (error) {
    if (error instanceof CommanderError)
      return void (process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.refused);
    const failure = toFailure(error, "disconnected");
    if (wantsJson) printJson({ error: errorOf(failure) });
    else err.line(`${err.paint("red", "error:")} ${safe(factInWords(failure))}`);
    process.exitCode = EXIT.refused;
  }
}
