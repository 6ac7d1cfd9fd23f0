import { existsSync, type Dirent } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join, relative } from "node:path";
import { isInside, pathsIn, realPath } from "../system/disk.js";
import { statOf } from "../system/git/raw-path.js";
import { withSlashes } from "../system/platform.js";
import type { Environment } from "../system/process/environment.js";
import { findExecutable, pathFolders } from "../system/process/executables.js";
import type { Worktree } from "../task/events.js";

/** A link or a setting through which a check in a worktree may load code from the user's own tree. */
export interface LinkBack {
  /** What it is, and the fix. */
  text: string;
  /** The project's code that it leads to, from the repository's root. Installed packages are not code. */
  reaches: string[];
}

const WRONG_COPY = "verify may test your own copy of the code, and not the task's";

// Packages of a workspace lie no deeper than this.
const DEPTH = 4;
const MAX_FOLDERS = 3000;

const entriesOf = (folder: string): Promise<Dirent[]> =>
  readdir(folder, { withFileTypes: true }).catch(() => []);

/** What points from a worktree, or from the check's environment, back into the user's folder. */
export async function linksBack(
  { path, root }: Pick<Worktree, "path" | "root">,
  script: string,
  env: Environment,
): Promise<LinkBack[]> {
  const isTheirs = (target: string): boolean => isInside(root, target) && !isInside(path, target);
  const isCode = (target: string): boolean =>
    isTheirs(target) && !/[\\/](node_modules|site-packages|\.?venv)([\\/]|$)/.test(target.slice(root.length));
  const found: LinkBack[] = [];
  const note = (code: string[], what: string, fix: string): void =>
    void found.push({
      reaches: code.map((target) => withSlashes(relative(root, target))),
      text: `${WRONG_COPY}: ${what}. ${fix}.`,
    });

  const { modules, links, environments } = await survey(path);
  for (const folder of modules) {
    const packages = pathsIn(folder).flatMap((entry) =>
      basename(entry).startsWith("@") ? pathsIn(entry) : entry,
    );
    const own = packages.map((entry) => realPath(entry)).filter(isCode);
    if (own.length > 0 || isTheirs(realPath(folder)))
      note(
        own,
        `${relative(path, folder)} leads to ${own[0] ?? realPath(folder)}`,
        "Have setup install the packages in the worktree, as npm ci does, in place of a link",
      );
  }
  for (const link of links.filter((link) => isCode(realPath(link)) && statOf(realPath(link))?.isDirectory()))
    note([], `${relative(path, link)} is a link to ${realPath(link)}`, "Have setup copy or build it");

  const named = (script.match(/(?<![\w./-])\/[^\s"';&|:()]+/g) ?? []).filter((word) => isTheirs(word));
  const inScript = named.find((word) => isCode(word) && statOf(word)?.isDirectory());
  if (inScript) note([inScript], `the command names ${inScript}`, "Use a relative path");
  for (const name of ["PYTHONPATH", "NODE_PATH"]) {
    const target = env[name]
      ?.split(delimiter)
      .find((folder) => isAbsolute(folder) && isCode(realPath(folder)));
    if (target && !script.includes(`${name}=`))
      note([realPath(target)], `${name} holds ${target}`, `Set ${name} in the command, with a relative path`);
  }

  const usesOwn = environments.some(
    (folder) => script.includes(basename(folder)) || /\b(uv|poetry|pdm|hatch) run\b/.test(script),
  );
  const ambient = usesOwn ? [] : [...named.map((word) => dirname(dirname(word))), ...ambientPythons(env)];
  const fix =
    "Have setup make a virtualenv in the worktree and install the project there, and name that one in verify";
  for (const prefix of new Set([...environments, ...ambient].map((folder) => realPath(folder)))) {
    const editables = (await editablesIn(prefix)).filter(isCode);
    if (editables.length > 0)
      note(editables, `the Python environment ${prefix} has an editable install of ${editables[0]}`, fix);
    else if (isTheirs(prefix) && existsSync(join(prefix, "pyvenv.cfg")))
      note([], `it runs in your own virtualenv, ${prefix}`, fix);
  }
  return found;
}

/** The worktree's `node_modules` folders, its virtualenvs and its other links, near the top. */
async function survey(root: string): Promise<Record<"modules" | "links" | "environments", string[]>> {
  const found = { modules: [] as string[], links: [] as string[], environments: [] as string[] };
  const folders = [{ folder: root, depth: 1 }];
  for (const { folder, depth } of folders)
    for (const entry of await entriesOf(folder)) {
      const path = join(folder, entry.name);
      if (entry.isFile() || entry.name === ".git") continue;
      if (entry.name === "node_modules") found.modules.push(path);
      else if (existsSync(join(path, "pyvenv.cfg"))) found.environments.push(path);
      else if (entry.isSymbolicLink()) found.links.push(path);
      else if (depth < DEPTH && folders.length < MAX_FOLDERS)
        folders.push({ folder: path, depth: depth + 1 });
    }
  return found;
}

/** The prefixes of the Pythons that a plain `python` or `pytest` could be. */
function ambientPythons(env: Environment): string[] {
  const onPath = ["python", "python3", "pytest"].flatMap(
    (name) => findExecutable(name, pathFolders(env)) ?? [],
  );
  const prefixes = onPath.map((file) => dirname(dirname(file)));
  const system = prefixes.includes("/usr") ? ["/usr/local", join(env["HOME"] ?? homedir(), ".local")] : [];
  return [env["VIRTUAL_ENV"], env["CONDA_PREFIX"], ...prefixes, ...system].flatMap((prefix) => prefix || []);
}

/** The folders that a Python environment imports from outside itself. */
async function editablesIn(prefix: string): Promise<string[]> {
  const libraries = pathsIn(join(prefix, "lib")).filter((folder) => basename(folder).startsWith("python"));
  const sites = [join(prefix, "Lib"), ...libraries].flatMap((folder) =>
    ["site-packages", "dist-packages"].map((name) => join(folder, name)),
  );
  const files = sites
    .flatMap(pathsIn)
    .filter((file) => /\.(pth|egg-link)$|^__editable__.*\.py$/.test(basename(file)));
  const texts = await Promise.all(files.map((file) => readFile(file, "utf8").catch(() => "")));
  return texts
    .flatMap((text) => text.split(/['"\r\n]/))
    .filter((word) => isAbsolute(word))
    .map((word) => realPath(word.trim()))
    .filter((folder) => !isInside(prefix, folder));
}
