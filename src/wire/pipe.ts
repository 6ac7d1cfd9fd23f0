// On Windows the socket is a named pipe, whose name any user can take first. So the name comes from a
// secret in the home, and a client sends its environment only to a daemon that has shown that it knows it.
import { existsSync, linkSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

// Not imported, since that would slow every start of the relay on other systems.
const crypto = (): typeof import("node:crypto") => process.getBuiltinModule("node:crypto");

function secretOf(home: string): string {
  const file = join(home, "pipe.key");
  if (!existsSync(file)) {
    const draft = `${file}.${process.pid}`;
    writeFileSync(draft, crypto().randomBytes(32).toString("hex"), { mode: 0o600 });
    try {
      // Of two clients that start at once, the first one's stays.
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
