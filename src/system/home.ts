import {
  chmodSync,
  existsSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";

// macOS allows 104 bytes in a socket's path, Linux 108.
const MAX_SOCKET_PATH = 100;

export function homePath(): string {
  const named = process.env["CLAUDE_ORCHESTRATOR_HOME"]?.trim();
  return named
    ? resolve(named.replace(/^~(?=$|[\\/])/, () => homedir()))
    : join(homedir(), ".claude-orchestrator");
}

/** Makes the home if need be, and returns its real path. */
export function openHome(): string {
  const path = homePath();
  try {
    mkdirSync(dirname(path), { recursive: true });
    mkdirSync(path, { recursive: true, mode: 0o700 });
    return closeToOthers(realpathSync.native(path));
  } catch (error) {
    const cause = error instanceof Error ? error.message : String(error);
    throw new Error(
      `Cannot use ${path} as the home: ${cause}. Set CLAUDE_ORCHESTRATOR_HOME to a folder of your own.`,
      { cause: error },
    );
  }
}

// A client sends its environment, credentials included, to whatever listens in this folder.
function closeToOthers(folder: string): string {
  const uid = process.getuid?.();
  if (uid === undefined) return folder;
  const stat = lstatSync(folder);
  if (stat.uid !== uid) throw new Error(`${folder} is owned by another user (uid ${stat.uid})`);
  if (!stat.isDirectory()) throw new Error(`${folder} is not a folder`);
  if (stat.mode & 0o077) chmodSync(folder, 0o700);
  return folder;
}

export function socketPath(home: string): string {
  if (process.platform === "win32") return pipeName(home);
  const inHome = join(home, "daemon.sock");
  if (Buffer.byteLength(inHome) <= MAX_SOCKET_PATH) return inHome;
  return join(privateTemp(), `${digest(home)}.sock`);
}

/** A folder with a short path. Not in TMPDIR, which differs between clients that must all find the same socket. */
export function privateTemp(): string {
  const folder = `/tmp/claude-orchestrator-${process.getuid?.()}`;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return closeToOthers(folder);
}

// FNV-1a; loading node:crypto would slow every start of the relay.
function digest(text: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(text)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash.toString(16);
}

// On Windows the socket is a named pipe, whose name any user can take first. So the name comes from a
// secret in the home, and a client sends its environment only to a daemon that has shown that it knows it.

// Not imported, since that would slow every start of the relay on other systems.
const crypto = (): typeof import("node:crypto") => process.getBuiltinModule("node:crypto");

function secretOf(home: string): string {
  const file = join(home, "pipe.key");
  if (!existsSync(file)) {
    const draft = `${file}.${process.pid}`;
    writeFileSync(draft, crypto().randomBytes(32).toString("hex"), { mode: 0o600 });
    try {
      // If two clients start at once, the first one's key is kept.
      linkSync(draft, file);
    } catch (error) {
      if (!existsSync(file)) throw error;
    } finally {
      rmSync(draft);
    }
  }
  return readFileSync(file, "utf8");
}

const signed = (home: string, text: string): string =>
  crypto().createHmac("sha256", secretOf(home)).update(text).digest("hex");

export const pipeName = (home: string): string =>
  `\\\\.\\pipe\\claude-orchestrator-${signed(home, "name").slice(0, 32)}`;

export const newChallenge = (): string => `challenge ${crypto().randomUUID()}`;
export const isChallenge = (line: string): boolean => line.startsWith("challenge ");
export const proofOf = (home: string, challenge: string): string => signed(home, challenge);
