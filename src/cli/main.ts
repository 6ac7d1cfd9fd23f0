import { CommanderError } from "commander";
import { errnoOf, messageOf, Refusal } from "../task/failure.js";
import { ownRelease } from "../wire/greeting.js";
import { CliCommand, EXIT } from "./command.js";
import { err, printJson, safe } from "./terminal.js";

type AddCommand = (program: CliCommand) => void;

// Most of a command's time is loading modules, so only the one that is run is loaded.
const COMMANDS: Record<string, () => Promise<Record<string, unknown>>> = {
  install: () => import("./commands/install.js"),
  uninstall: () => import("./commands/install.js"),
  init: () => import("./commands/init.js"),
  trust: () => import("./commands/trust.js"),
  doctor: () => import("./commands/doctor.js"),
  run: () => import("./commands/run.js"),
  list: () => import("./commands/list.js"),
  show: () => import("./commands/show.js"),
  logs: () => import("./commands/logs.js"),
  wait: () => import("./commands/wait.js"),
  send: () => import("./commands/send.js"),
  resume: () => import("./commands/resume.js"),
  verify: () => import("./commands/verify.js"),
  steer: () => import("./commands/steer.js"),
  answer: () => import("./commands/answer.js"),
  stop: () => import("./commands/stop.js"),
  diff: () => import("./commands/diff.js"),
  merge: () => import("./commands/merge.js"),
  undo: () => import("./commands/undo.js"),
  land: () => import("./commands/land.js"),
  report: () => import("./commands/report.js"),
  attach: () => import("./commands/attach.js"),
  dashboard: () => import("./commands/dashboard.js"),
  clean: () => import("./commands/clean.js"),
  daemon: () => import("./commands/daemon.js"),
};

/** The named one, or all of them for help and for a name that is none. Each file exports a function of its command's name. */
function load(wanted: string | undefined): Promise<AddCommand[]> {
  const all = Object.entries(COMMANDS);
  const named = all.filter(([name]) => name === wanted);
  return Promise.all(
    (named.length > 0 ? named : all).map(async ([name, file]) => (await file())[name] as AddCommand),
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
      '\nExamples:\n  claude-orchestrator install\n  claude-orchestrator run "Fix the failing test" --verify "npm test"\n  claude-orchestrator dashboard',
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
    if (wantsJson)
      printJson({
        error: { code: error instanceof Refusal ? error.code : "disconnected", message: messageOf(error) },
      });
    else err.line(`${err.paint("red", "error:")} ${safe(messageOf(error))}`);
    process.exitCode = EXIT.refused;
  }
}
