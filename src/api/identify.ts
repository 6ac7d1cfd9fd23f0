import { existsSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { userHome } from "../agent/user-settings.js";
import { Refusal } from "../system/failure.js";
import { orNothing } from "../system/or-nothing.js";
import { localPath } from "../system/platform.js";
import { someOf } from "../system/text.js";
import type { Catalogue } from "../task/catalogue.js";
import type { Conversation } from "../task/conversation.js";
import type { TaskRow } from "../task/row.js";
import { expandPath, realDirectory, type Caller, type Client } from "./caller.js";
import type { Needs } from "./ports.js";
import { WORKSPACE_VARIABLE } from "./protocol.js";

/** Finds the client's project: its first MCP root, else the editor's workspace, else where it was started. */
export function identify(rows: Catalogue, client: Client, root: string | undefined): Caller {
  const cwd = realDirectory(client.cwd) ?? client.cwd;
  const home = realDirectory(userHome(client.env));
  if (client.origin === "person")
    return { ...client, project: enclosingProject(rows, cwd, home), isAnchored: true };
  const named =
    fromRoot(root, client) ??
    // With no folder open, an editor may fill this in with the home.
    [fromRoot(client.env[WORKSPACE_VARIABLE], client)].find((folder) => folder !== home) ??
    firstOfJoined(client.env["WORKSPACE_FOLDER_PATHS"] ?? "");
  // Editors often start servers in one of these two, and a subagent let loose there could do harm.
  return {
    ...client,
    project: named ?? cwd,
    isAnchored: named !== undefined || (cwd !== home && dirname(cwd) !== cwd),
  };
}

function fromRoot(root: string | undefined, { env }: Client): string | undefined {
  const path = root && orNothing(() => expandPath(root, env));
  return path && isAbsolute(path) ? realDirectory(path) : undefined;
}

/** The paths are joined by commas, which a path may also hold. */
function firstOfJoined(paths: string): string | undefined {
  const parts = paths.split(",");
  const candidates = parts
    .map((_, index) => parts.slice(0, index + 1).join(","))
    .map((path) => (path.trim().startsWith("file:") ? "" : localPath(path.trim())))
    .filter((path) => isAbsolute(path));
  return candidates.map(realDirectory).findLast(Boolean);
}

/** A terminal is often in a folder below the project. */
function enclosingProject(rows: Catalogue, cwd: string, home: string | undefined): string {
  const projects = new Set(rows.all().map(({ project }) => project));
  for (let folder = cwd; folder !== home && dirname(folder) !== folder; folder = dirname(folder))
    if (projects.has(folder) || existsSync(join(folder, ".git"))) return folder;
  return cwd;
}

/** The id that a client means. A name stands for the project's newest conversation of that name, and a person may type only an id's beginning. */
export function taskIdOf({ store, caller }: Needs<"store">, given: string): string {
  const id = given.trim().toLowerCase();
  if (id === "" || store.rows.get(id)) return id;
  const named = store.rows
    .all()
    .filter((row) => row.project === caller.project && row.name?.trim() === given.trim());
  const conversation = [...new Set(named.map((row) => row.conversation))].at(-1);
  if (conversation) return store.rows.conversation(conversation)?.newest.id ?? id;
  if (caller.origin !== "person") return id;
  const matches = store.rows
    .all()
    .map((row) => row.id)
    .filter((other) => other.startsWith(id));
  if (matches.length > 1)
    throw new Refusal(
      "invalid_argument",
      `"${id}" begins several task ids: ${someOf(matches)}. Type more of it.`,
    );
  return matches[0] ?? id;
}

export const taskNamed = (needs: Needs<"store">, given: string): TaskRow =>
  needs.store.row(taskIdOf(needs, given));

export const conversationNamed = (needs: Needs<"store">, given: string): Conversation =>
  needs.store.rows.conversationOf(taskNamed(needs, given));
