import { createHash } from "node:crypto";
import { join, posix } from "node:path";
import { realPath, walk } from "../../system/disk.js";
import type { Git } from "../../system/git/git.js";
import { signatureOf, statOf } from "../../system/git/raw-path.js";
import { GITLINK } from "../../system/git/trees.js";
import { globMatcher, unmatchedGlobs } from "../../system/globs.js";
import { withSlashes } from "../../system/platform.js";
import type { TaskSpec } from "../../task/events.js";
import { globBase, type TaskState } from "../../task/state.js";

/** A `setup` whose result can be reused. Its folders are from the repository's root. */
export interface Recipe {
  script: string;
  directory: string;
  inputs: string[];
  inputsFolder: string;
  /** In the sandbox, `setup` uses caches that any sandboxed task may have written, so its result is kept apart. */
  isSandboxed?: true;
}

export function recipeOf(spec: TaskSpec, prefix: string, { isSandboxed }: TaskState): Recipe | undefined {
  const { setup: script, setup_inputs: inputs } = spec.options;
  if (!script?.trim() || !inputs?.length) return undefined;
  const directory = withSlashes(prefix);
  return {
    script,
    directory,
    inputs,
    inputsFolder: posix.join(directory, globBase(spec, "setup_inputs")),
    isSandboxed,
  };
}

// A slot of an earlier version may hold a build, and must match no key.
const SLOT_VERSION = 2;

const digestOf = (value: unknown): string => createHash("sha256").update(JSON.stringify(value)).digest("hex");

export interface Inputs {
  /** Hash of the recipe and its input files in a tree. */
  key: string;
  /** The input files, relative to `inputsFolder`. */
  paths: string[];
}

/** Submodules always count, since `setup` may read them. */
export async function inputsIn(git: Git, recipe: Recipe, tree: string): Promise<Inputs> {
  const matches = globMatcher(recipe.inputs);
  const start = recipe.inputsFolder === "." ? "" : `${recipe.inputsFolder}/`;
  const pathOf = (entry: string): string => entry.slice(entry.indexOf("\t") + 1);
  const isInput = (path: string): boolean => path.startsWith(start) && matches(path.slice(start.length));
  const entries = (await git.fields(["ls-tree", "-r", "-z", "--full-tree", tree])).filter(
    (entry) => entry.startsWith(GITLINK) || isInput(pathOf(entry)),
  );
  return {
    key: digestOf([recipe, entries]),
    paths: entries
      .map(pathOf)
      .filter(isInput)
      .map((path) => path.slice(start.length)),
  };
}

/** The inputs that name a file which the user has and git ignores, such as a `.env` that `setup` copies, from the root. */
export const ignoredInputs = (root: string, recipe: Recipe, { paths }: Inputs): string[] =>
  unmatchedGlobs(recipe.inputs, paths)
    .map((glob) => join(recipe.inputsFolder, glob))
    .filter((path) => statOf(join(root, path)));

/** Hash of the inputs, the repository's path, and the user's ignored files that are copied in or are inputs. */
export async function slotKey(root: string, inputs: Inputs, ignored: string[]): Promise<string> {
  const signatures: string[] = [];
  for (const path of ignored) {
    const whole = realPath(join(root, path));
    signatures.push(path, signatureOf(whole));
    if (statOf(whole)?.isDirectory())
      await walk(whole, (below) => signatures.push(below, signatureOf(join(whole, below))) > 0);
  }
  return digestOf([root, inputs.key, signatures, SLOT_VERSION]);
}
