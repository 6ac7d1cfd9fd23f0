import { readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { asText, asTexts, type Json } from "../../claude/json.js";
import { statOf } from "../../git/raw-path.js";
import { realPath } from "../../process/disk.js";
import { parseJsonc } from "../../settings/jsonc.js";
import { messageOf, Refusal } from "../../task/failure.js";
import { globMatcher } from "../../task/globs.js";
import { decodeText, shellWord } from "../../task/text.js";

/** The project's files that a worktree would have, from its root. */
export interface Found {
  root: string;
  files: string[];
}

/** What one kind of project needs. */
export interface Part {
  kind: string;
  setup?: string;
  verify?: string;
  inputs?: string[];
}

const textOf = ({ root, files }: Found, path: string): string =>
  files.includes(path) && statOf(realPath(join(root, path)))?.isFile()
    ? decodeText(readFileSync(join(root, path)))
    : "";

function objectIn(path: string, text: string): Json {
  try {
    return { ...(parseJsonc(text) as object) };
  } catch (error) {
    throw new Refusal("invalid_argument", `${path}: ${messageOf(error)}. Correct it, and run init again.`);
  }
}

/** Those of the globs that match a file. */
const present = ({ files }: Found, globs: string[]): string[] =>
  globs.filter((glob) => files.some(globMatcher([glob])));

const MANAGERS = {
  pnpm: {
    locks: ["pnpm-lock.yaml"],
    locked: "pnpm install --frozen-lockfile",
    loose: "pnpm install --no-lockfile",
    all: "pnpm -r --if-present run test",
  },
  yarn: {
    locks: ["yarn.lock"],
    locked: "yarn install --frozen-lockfile",
    loose: "yarn install",
    all: "yarn workspaces run test",
  },
  bun: {
    locks: ["bun.lock", "bun.lockb"],
    locked: "bun install --frozen-lockfile",
    loose: "bun install",
    all: "bun run --filter '*' test",
  },
  npm: {
    locks: ["package-lock.json", "npm-shrinkwrap.json"],
    locked: "npm ci",
    loose: "npm install --no-package-lock",
    all: "npm test --workspaces --if-present",
  },
};
const YARN_2 = {
  ...MANAGERS.yarn,
  locked: "yarn install --immutable",
  all: "yarn workspaces foreach --all run test",
};

function node(found: Found): Part | undefined {
  const has = (path: string): boolean => found.files.includes(path);
  if (!has("package.json")) return undefined;
  const manifest = objectIn("package.json", textOf(found, "package.json"));
  const declared = asText(manifest["packageManager"]) ?? (has("pnpm-workspace.yaml") ? "pnpm@" : "");
  const names = Object.keys(MANAGERS) as (keyof typeof MANAGERS)[];
  const name =
    names.find((name) => declared.startsWith(`${name}@`)) ??
    names.find((name) => MANAGERS[name].locks.some(has)) ??
    "npm";
  const manager =
    name === "yarn" && (has(".yarnrc.yml") || /^yarn@[2-9]/.test(declared)) ? YARN_2 : MANAGERS[name];
  const isWorkspace = "workspaces" in manifest || has("pnpm-workspace.yaml");
  const test = asText((manifest["scripts"] as Json | undefined)?.["test"]);
  const hasTest = test?.trim() && !test.includes("no test specified");
  return {
    kind: isWorkspace ? `${name} workspaces` : name,
    setup: manager.locks.some(has) ? manager.locked : manager.loose,
    // `bun test` would run bun's own runner in place of the script.
    verify: hasTest ? `${name} ${name === "bun" ? "run " : ""}test` : isWorkspace ? manager.all : undefined,
    inputs: present(found, [
      "package.json",
      ...manager.locks,
      "pnpm-workspace.yaml",
      ".npmrc",
      ".yarnrc",
      ".yarnrc.yml",
      "bunfig.toml",
      "/patches",
    ]),
  };
}

function python(found: Found): Part | undefined {
  const manifests = found.files.filter((path) =>
    /^(pyproject\.toml|setup\.(py|cfg)|uv\.lock|([\w-]*requirements[\w-]*)\.txt|requirements\/(base|dev|tests?)\.txt)$/.test(
      path,
    ),
  );
  if (manifests.length === 0) return undefined;
  const tests = found.files.filter((path) => /^(test_.*|.*_test|tests?)\.py$/.test(posix.basename(path)));
  const namesPytest = manifests.some((path) => /\bpytest\b/.test(textOf(found, path)));
  const isUnittest =
    !namesPytest &&
    tests.length > 0 &&
    tests.slice(0, 50).every((path) => /\bunittest\b/.test(textOf(found, path)));
  const folder = ["tests", "test"].find(
    (name) =>
      tests.some((path) => path.startsWith(`${name}/`)) && !found.files.includes(`${name}/__init__.py`),
  );
  const runner = isUnittest
    ? `python -m unittest discover${folder ? ` -s ${folder}` : ""}`
    : "python -m pytest";
  const hasTests = tests.length > 0 || namesPytest;
  const project = textOf(found, "pyproject.toml");
  const extra = /^\[project\.optional-dependencies\]\s*\n(?:(?!\[).*\n)*?(tests?|testing|dev)\s*=/m.exec(
    project.replaceAll("\r", ""),
  )?.[1];
  const inputs = [
    ...present(found, ["pyproject.toml", ".python-version"]),
    ...manifests.filter((path) => path !== "pyproject.toml"),
  ];
  if (manifests.includes("uv.lock"))
    return {
      kind: "uv",
      setup: `uv sync --locked${extra ? ` --extra ${extra}` : ""}`,
      verify: hasTests
        ? `uv run --no-sync ${isUnittest || namesPytest ? "" : "--with pytest "}${runner}`
        : undefined,
      inputs,
    };
  const isPackage = manifests.includes("setup.py") || /^\[(project|build-system)\]/m.test(project);
  const packages = [
    ...manifests.filter((path) => path.endsWith(".txt") && !/doc/.test(path)).map((path) => `-r ${path}`),
    ...(isPackage ? [extra ? `-e '.[${extra}]'` : "-e ."] : []),
    ...(hasTests && !isUnittest ? ["pytest"] : []),
  ];
  const install = packages.length > 0 ? ` && .venv/bin/python -m pip install ${packages.join(" ")}` : "";
  return {
    kind: "pip",
    setup: `python3 -m venv .venv && echo '*' > .venv/.gitignore${install}`,
    verify: hasTests ? `.venv/bin/${runner}` : undefined,
    inputs,
  };
}

const byMarker =
  (marker: string, part: Required<Omit<Part, "verify">> & Part) =>
  (found: Found): Part | undefined =>
    found.files.includes(marker) ? { ...part, inputs: present(found, part.inputs) } : undefined;

const KINDS = [
  byMarker(".gitmodules", {
    kind: "submodules",
    setup: "git submodule update --init --recursive",
    inputs: [".gitmodules"],
  }),
  node,
  python,
  byMarker("Cargo.toml", {
    kind: "cargo",
    setup: "cargo fetch",
    verify: "cargo test --workspace",
    inputs: ["Cargo.toml", "Cargo.lock"],
  }),
  byMarker("go.mod", {
    kind: "go",
    setup: "go mod download",
    verify: "go test ./...",
    inputs: ["go.mod", "go.sum"],
  }),
];

function make(found: Found): Part | undefined {
  const text = ["GNUmakefile", "makefile", "Makefile"].map((path) => textOf(found, path)).join("\n");
  const target = ["test", "check"].find((name) => new RegExp(`^${name}\\s*:(?!=)`, "m").test(text));
  return target ? { kind: "a Makefile", verify: `make ${target}` } : undefined;
}

const CURSOR_FILE = ".cursor/worktrees.json";

/** How Cursor sets up its own worktrees: a list of commands, or a script beside the file. */
function cursor({ root }: Found): Part | undefined {
  const settings = objectIn(
    CURSOR_FILE,
    statOf(join(root, CURSOR_FILE)) ? decodeText(readFileSync(join(root, CURSOR_FILE))) : "",
  );
  const given = settings["setup-worktree-unix"] ?? settings["setup-worktree"];
  const script = typeof given === "string" ? posix.join(".cursor", given) : undefined;
  // From the user's folder, since .cursor is often ignored.
  const commands = script
    ? [`bash "$ROOT_WORKTREE_PATH"/${shellWord(script)}`]
    : asTexts(given).filter((command) => !/^\s*(#|$)/.test(command));
  if (commands.length === 0) return undefined;
  const steps = commands.map((command) => (/[;|#\n]|&\s*$/.test(command) ? `{ ${command}\n}` : command));
  const usesRoot = script || commands.some((command) => command.includes("ROOT_WORKTREE_PATH"));
  return {
    kind: CURSOR_FILE,
    setup: [...(usesRoot ? ['export ROOT_WORKTREE_PATH="$CLAUDE_ORCHESTRATOR_PROJECT"'] : []), ...steps].join(
      " && ",
    ),
    inputs: [script ?? CURSOR_FILE],
  };
}

export function partsOf(found: Found): Part[] {
  const parts = KINDS.flatMap((kind) => kind(found) ?? []);
  const fallback = parts.some(({ verify }) => verify) ? undefined : make(found);
  const own = cursor(found);
  // What the user wrote for Cursor's worktrees is known to work, so it takes the place of our guesses at an install.
  const guesses = own
    ? parts.map((part) => (part.kind === "submodules" ? part : { ...part, setup: undefined }))
    : parts;
  return [...guesses, ...(fallback ? [fallback] : []), ...(own ? [own] : [])];
}
