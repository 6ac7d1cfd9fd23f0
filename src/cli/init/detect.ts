import { readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { asTexts } from "../../agent/json.js";
import { statOf } from "../../system/git/raw-path.js";
import { decodeText, shellWord } from "../../system/text.js";
import { objectIn, present, textOf, type Found, type Part } from "./found.js";
import { node } from "./node.js";
import { python } from "./python.js";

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
