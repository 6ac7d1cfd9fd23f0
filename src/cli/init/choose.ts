import { posix } from "node:path";
import { clip, someOf } from "../../system/text.js";
import type { Step } from "./ci.js";
import {
  inFolder,
  objectionTo,
  REWRITES,
  SERVICES,
  WATCHES,
  roleOf,
  ROLES,
  textOfCall,
  type Call,
  type Role,
} from "./commands.js";
import { CURSOR_FILE } from "./cursor.js";
import type { Placed } from "./detect.js";

/** One command of `verify`. */
export interface Check {
  command: string;
  role: Role;
  /** Where it came from, for a person. */
  source: string;
  /** The tests would be wrong without it, so the trial never drops it. */
  isNeeded?: boolean;
}

// As many as `verify` takes.
const MAX_COMMANDS = 20;

type Chosen = Check & { part: Placed; text: string };

/** The command as the part would run it from the repository's root, if the part knows it. */
function readBy(part: Placed, command: string, folder = part.folder): Call | undefined {
  const below = posix.relative(`/root/${part.folder}`, posix.resolve("/root", folder)) || ".";
  const [, variables = "", rest = ""] = /^((?:\w+=(?:"[^"]*"|'[^']*'|\S*) +)*)(.*)/.exec(command) ?? [];
  const call = below.startsWith("..") ? undefined : part.read?.(rest, below);
  return call && { ...call, command: inFolder(folder, variables + call.command) };
}

/** `npm run test` is `npm test`, and to measure coverage makes no other check of it. */
const essenceOf = (command: string): string =>
  command.replace(/ (run|--|--?cover\S*|-v|--verbose)(?= |$)/g, "");

const sourceOf = ({ kind }: Placed): string => (kind === CURSOR_FILE ? kind : `init's defaults for ${kind}`);

/** Chooses `verify`: what CI calls, and the usual commands where CI says nothing. */
export function choose(parts: Placed[], steps: Step[]): { checks: Check[]; leftOut: string[] } {
  const chosen: Chosen[] = [];
  const reasons = new Map<string, string>();
  const isChosen = (command: string): boolean =>
    chosen.some((check) => essenceOf(check.command) === essenceOf(command));
  const leave = (command: string, reason: string): unknown =>
    reasons.has(command) || reasons.set(command, reason);
  function offer(part: Placed, call: Call, source: string, objection?: string, more?: Partial<Check>): void {
    const role = more?.role ?? roleOf(call);
    if (objection) leave(call.command, objection);
    else if (role && !isChosen(call.command))
      chosen.push({ command: call.command, role, source, part, text: textOfCall(call), ...more });
  }

  for (const part of parts)
    for (const build of part.builds ?? []) {
      const call = readBy(part, build) ?? { command: build, name: "build" };
      offer(part, call, sourceOf(part), undefined, { role: "build", isNeeded: true });
    }
  const deepestFirst = parts.toSorted((a, b) => Number(a.folder === ".") - Number(b.folder === "."));
  const known = new Set<Placed>();
  for (const { command, folder, file, objection, hasServices } of steps) {
    const part = deepestFirst.find((one) => readBy(one, command, folder));
    const call = part && readBy(part, command, folder);
    if (call) {
      const services = hasServices && roleOf(call) === "test" ? SERVICES : undefined;
      const reason = objectionTo(call) ?? objection ?? services;
      offer(part, call, file, reason);
      if (!reason) known.add(part);
    } else if (looksLikeCheck(command)) leave(command, objection ?? "is not a command that init knows");
  }

  for (const part of parts) {
    // A Makefile's targets may stand for any part's checks.
    const isOwn = (other: Placed): boolean => other === part || other.isForAll === true;
    const own = chosen.filter((check) => isOwn(check.part));
    const callsOf = (commands: string[] = []): Call[] => commands.flatMap((one) => readBy(part, one) ?? []);
    const isNew = ({ name }: Call): boolean => !own.some(({ text }) => text.includes(name));
    const uncalled = [...known].some(isOwn) ? "is not called by CI" : undefined;
    for (const call of callsOf(part.usual).filter(isNew))
      offer(part, call, sourceOf(part), objectionTo(call) ?? uncalled);
    for (const call of callsOf(part.standIns).filter(isNew)) offer(part, call, sourceOf(part));
    if (own.some(({ role }) => role === "test")) continue;
    for (const call of callsOf(part.test ? [part.test] : [])) {
      // Tests that watch or write are better than none, and the trial says what is wrong with them.
      const objection = objectionTo(call);
      offer(
        part,
        call,
        sourceOf(part),
        objection === WATCHES || objection === REWRITES ? undefined : objection,
        {
          role: "test",
        },
      );
    }
  }

  while (chosen.length > MAX_COMMANDS) {
    // The last lint goes first. With none, the index is -1, which takes the last command.
    const [extra] = chosen.splice(
      chosen.findLastIndex(({ role }) => role === "lint"),
      1,
    );
    if (extra) leave(extra.command, `is past the limit of ${MAX_COMMANDS} commands`);
  }
  const left = [...reasons].filter(([command]) => !isChosen(command));
  const leftOut = [...new Set(left.map(([, reason]) => reason))].map((reason) => {
    const commands = left.flatMap(([command, why]) => (why === reason ? `\`${clip(command, 80)}\`` : []));
    return `${someOf(commands, 5)}: ${reason}`;
  });
  return { checks: ROLES.flatMap((role) => chosen.filter((check) => check.role === role)), leftOut };
}

/** Most of a workflow installs and moves things, which nobody would miss in `verify`. */
function looksLikeCheck(command: string): boolean {
  const name = /^[\w./:-]+( \w[\w./:-]*){0,3}/.exec(command)?.[0] ?? "";
  const isChore = /^(echo|export|if|cp|mv|mkdir|rm|cat|git|docker)\b|^actions\/|install|setup|codeql/.test(
    name,
  );
  return (
    !isChore &&
    Boolean(roleOf({ command: name, name }) ?? /\b(tox|nox|pre-commit|publish|deploy)\b/.test(name))
  );
}
