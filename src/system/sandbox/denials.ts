import { join, resolve } from "node:path";
import { isInside } from "../disk.js";
import { PLACEHOLDERS } from "../git/placeholders.js";
import { clipStart, oneLine } from "../text.js";
import { mayWrite } from "./file-access.js";
import type { Sandbox } from "./policy.js";
import { sandboxSettings, type SandboxSettings } from "./settings.js";

const WHERE = "in config.json or the project file";
const NEVER = "No setting opens this to a sandboxed task.";
// A command can print any number of denials.
const MAX_PER_OUTPUT = 5;
const SCANNED_LENGTH = 100_000;

export interface Denial {
  tool: string;
  input: string;
  /** If the sandbox denied it: advice that names the setting to change. */
  fix?: string;
  /** The same as data, if there is such a setting. */
  setting?: SandboxSettings;
}

type Remedy = Pick<Denial, "setting"> & { fix: string };

/** A command can print anything, so only a valid setting is passed on. */
const remedy = (fix: string, setting: SandboxSettings): Remedy =>
  sandboxSettings.safeParse(setting).success ? { fix, setting } : { fix };

export const remedyForHost = (host: string): Remedy =>
  remedy(`Add "${oneLine(host, 200)}" to sandbox.extra_domains ${WHERE}.`, { extra_domains: [host] });

export function remedyForWrite(sandbox: Sandbox, path: string, isFolder = false): Remedy {
  const folder = resolve(sandbox.folder, path, isFolder ? "." : "..");
  const widened = { ...sandbox, writable: [...sandbox.writable, folder] };
  const repository = join(sandbox.folder, ".git");
  if (sandbox.readOnly.includes(repository) && isInside(repository, folder))
    return {
      fix: `Your own repository is read-only to it. To let it commit, use isolation "worktree", or add "${repository}" to sandbox.writable ${WHERE}.`,
    };
  // Inside the task's folder, only the files that configure other programs are read-only.
  if (isInside(sandbox.folder, folder) || !mayWrite(widened, resolve(sandbox.folder, path)))
    return { fix: NEVER };
  // Such as the user's home.
  if (sandbox.hidden.some((closed) => isInside(folder, closed)))
    return {
      fix: `Do not open all of ${oneLine(folder, 200)}. Have it write to a folder of its own, and add that to sandbox.writable ${WHERE}.`,
    };
  return remedy(`Add "${oneLine(folder, 200)}" to sandbox.writable ${WHERE}.`, { writable: [folder] });
}

export const FIX_FOR_READ = `Credentials and the orchestrator's own files are closed. ${NEVER}`;

/** How the CLI reports a refused connection. Our own commands' wrapper does the same. */
export const networkNote = (host: string, port = 443): string => `deny network-outbound ${host}:${port}`;

const HOST = /deny network-outbound (\S+?)(?::(?:443|80))?(?=\s|$)/;
// The second is what Node says when it cannot make a folder and its parents.
const READ_ONLY = /read-only file system|ENOENT: no such file or directory, mkdir '\//i;

const SOCKET = /listen EPERM.* \/\S+|AF_UNIX.*not permitted/;
const GIT_CONFIG = /could not (?:lock|write) config file (\S+):/;

/** The path that a message such as `touch: cannot touch '/a b': Read-only file system` is about. */
const pathIn = (line: string): string | undefined =>
  [...line.matchAll(/['‘"]([^'’"]+)['’"]/g)].at(-1)?.[1] ??
  /([^\s:][^:]*): read-only file system/i.exec(line)?.[1]?.replace(/^[a-z ]+ (?=\S*\/)/, "");

function denialIn(line: string, sandbox: Sandbox, hasFailed: boolean): Omit<Denial, "tool"> | [] {
  const host = HOST.exec(line)?.[1];
  if (host) return { input: oneLine(`connect to ${host}`, 200), ...remedyForHost(host) };
  if (SOCKET.test(line) && !sandbox.allowsSockets)
    return {
      input: "make a Unix socket",
      ...remedy(`Set sandbox.sockets to true ${WHERE}.`, { sockets: true }),
    };
  const config = GIT_CONFIG.exec(line)?.[1];
  // Each install of husky tries to set `core.hooksPath`, which a worktree has from the user already, and goes on.
  if (config && !hasFailed) return [];
  if (config)
    return {
      input: oneLine(`write to ${config}`, 200),
      fix: `${NEVER} \`git -c\` sets a value for one command.`,
    };
  const path = READ_ONLY.test(line) ? pathIn(line) : undefined;
  // A test may print these words although nothing was denied.
  if (
    !path ||
    (mayWrite(sandbox, resolve(sandbox.folder, path)) && !PLACEHOLDERS.some((name) => path.includes(name)))
  )
    return [];
  return {
    input: oneLine(`write to ${path}`, 200),
    ...remedyForWrite(sandbox, path, /mkdir|create dir/i.test(line)),
  };
}

/** What a command's output shows the sandbox to have refused. A refused write is reported nowhere else. */
export function denialsIn(output: string, tool: string, sandbox: Sandbox, hasFailed: boolean): Denial[] {
  const denials = clipStart(output, SCANNED_LENGTH)
    .split("\n")
    .flatMap((line) => denialIn(line.slice(0, 1000), sandbox, hasFailed))
    .map((denial) => ({ tool, ...denial }));
  return [...new Map(denials.map((denial) => [denial.input, denial])).values()].slice(0, MAX_PER_OUTPUT);
}
