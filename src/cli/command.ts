import { Command, InvalidArgumentError } from "commander";
import { getStreamAsBuffer, MaxBufferError } from "get-stream";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { Session } from "../daemon/client/session.js";
import { MAX_CALL_BYTES } from "../daemon/framing.js";
import { Refusal } from "../system/failure.js";
import { decodeText } from "../system/text.js";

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

  /** An action that runs as a client of the daemon. What it returns is the exit code. */
  sessionAction<Args extends unknown[]>(
    work: (session: Session, ...args: Args) => Promise<number | void>,
    options = { isPassive: false },
  ): this {
    return this.action((...args) => withSession((session) => work(session, ...(args as Args)), options));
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
export async function withSession(
  work: (session: Session) => Promise<number | void>,
  options = { isPassive: false },
): Promise<void> {
  const session = await Session.open(options);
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
    session.close();
  }
}

/** The words given, or stdin when there are none or just "-". */
export async function textFrom(words: string[], what: string): Promise<string> {
  if (words.length > 0 && words.join() !== "-") return words.join(" ");
  if (process.stdin.isTTY && words.length === 0)
    throw new Refusal("invalid_argument", `Give the ${what} as an argument or on stdin.`);
  return readText(process.stdin, what);
}

/** Stops at the most that one call can carry, since a pipe may never end. */
export async function readText(stream: Readable, what: string): Promise<string> {
  const bytes = await getStreamAsBuffer(stream, { maxBuffer: MAX_CALL_BYTES }).catch((error: unknown) => {
    throw error instanceof MaxBufferError
      ? new Refusal(
          "invalid_argument",
          `The ${what} is longer than the limit of 8 MB. Put the bulk in files, and name those.`,
        )
      : error;
  });
  // A guess at another encoding would hand the subagent other words than were written.
  try {
    return decodeText(bytes, { fatal: true });
  } catch {
    throw new Refusal(
      "invalid_argument",
      `The ${what} is not UTF-8. Save it as UTF-8, or convert it: iconv -f WINDOWS-1252 -t UTF-8`,
    );
  }
}
