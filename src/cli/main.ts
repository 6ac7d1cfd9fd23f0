import { CommanderError } from "commander";
import { errnoOf, messageOf, Refusal } from "../task/failure.js";
import { ownRelease } from "../wire/greeting.js";
import { CliCommand, EXIT } from "./command.js";
import { answer } from "./commands/answer.js";
import { attach } from "./commands/attach.js";
import { clean } from "./commands/clean.js";
import { daemon } from "./commands/daemon.js";
import { dashboard } from "./commands/dashboard.js";
import { diff } from "./commands/diff.js";
import { doctor } from "./commands/doctor.js";
import { init } from "./commands/init.js";
import { install, uninstall } from "./commands/install.js";
import { land } from "./commands/land.js";
import { list } from "./commands/list.js";
import { logs } from "./commands/logs.js";
import { merge } from "./commands/merge.js";
import { report } from "./commands/report.js";
import { resume } from "./commands/resume.js";
import { run } from "./commands/run.js";
import { send } from "./commands/send.js";
import { show } from "./commands/show.js";
import { steer } from "./commands/steer.js";
import { stop } from "./commands/stop.js";
import { trust } from "./commands/trust.js";
import { undo } from "./commands/undo.js";
import { verify } from "./commands/verify.js";
import { wait } from "./commands/wait.js";
import { err, printJson, safe } from "./terminal.js";

const COMMANDS = [
  install,
  uninstall,
  init,
  trust,
  doctor,
  run,
  list,
  show,
  logs,
  wait,
  send,
  resume,
  verify,
  steer,
  answer,
  stop,
  diff,
  merge,
  undo,
  land,
  report,
  attach,
  dashboard,
  clean,
  daemon,
];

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
  COMMANDS.forEach((add) => add(program));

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
