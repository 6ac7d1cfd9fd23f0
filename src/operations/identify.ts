import { existsSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { userHome } from "../claude/user-settings.js";
import { localPath } from "../process/platform.js";
import type { Catalogue } from "../task/catalogue.js";
import { WORKSPACE_VARIABLE } from "../wire/cursor.js";
import { expandPath, realDirectory, type Caller } from "./caller.js";

/** What a connection's hello says of it. */
export type Client = Omit<Caller, "project" | "isAnchored">;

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
  try {
    const path = root && expandPath(root, env);
    return path && isAbsolute(path) ? realDirectory(path) : undefined;
  } catch {
    return undefined;
  }
}

/** The paths are joined by commas, which a path may also hold. */
function firstOfJoined(paths: string): string | undefined {
  const parts = paths.split(",");
  const candidates = parts
    .map((_, index) =>
      parts
        .slice(0, index + 1)
        .join(",")
        .trim(),
    )
    .map((path) => (path.startsWith("file:") ? "" : localPath(path)))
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
