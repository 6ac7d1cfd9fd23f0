import { join, posix } from "node:path";
import { statOf } from "../../system/git/raw-path.js";
import { inSubshell, withCallees } from "./commands.js";
import { cursor } from "./cursor.js";
import { calledInCi, present, textOf, type Found, type Part } from "./found.js";
import { node } from "./node.js";
import { python } from "./python.js";

/** A part of the repository. Its `setup` and `inputs` are for the root, and its other commands for `folder`. */
export type Placed = Part & { folder: string; isForAll?: boolean };

type Kind = (found: Found) => Part | undefined;

const cargo: Kind = (found) =>
  found.files.includes("Cargo.toml")
    ? {
        kind: "cargo",
        setup: "cargo fetch",
        inputs: present(found, ["Cargo.toml", "Cargo.lock"]),
        test: "cargo test --workspace",
        standIns: calledInCi(found, {
          "cargo fmt --all --check": /cargo fmt|rustfmt/,
          "cargo clippy --workspace -- -D warnings": /clippy/,
        }),
        hasMembers: /^\[workspace/m.test(textOf(found, "Cargo.toml")),
        read(command) {
          const name = /^cargo (build|check|clippy|fmt|test)\b/.exec(command)?.[0];
          // Cargo would stop at the first crate that fails, and leave the other tests unnamed.
          return name
            ? { name, command: command.replace(/^cargo test(?!.*--no-fail-fast)/, "$& --no-fail-fast") }
            : undefined;
        },
      }
    : undefined;

const go: Kind = (found) =>
  found.files.includes("go.mod")
    ? {
        kind: "go",
        setup: "go mod download",
        inputs: present(found, ["go.mod", "go.sum"]),
        test: "go test ./...",
        standIns: calledInCi(found, { "go vet ./...": /go vet/ }),
        read(command) {
          const name = /^(go (build|vet|test)|golangci-lint|staticcheck)\b/.exec(command)?.[0];
          // Without -v, go names no test that passes or is skipped.
          return name ? { name, command: command.replace(/^go test(?!.* -(v|json)\b)/, "$& -v") } : undefined;
        },
      }
    : undefined;

/** Maven and Gradle download what they need as they build, so they have no `setup`. */
const jvm =
  (kind: string, tool: string, marker: RegExp, flags: string, report: string): Kind =>
  ({ root, files }) => {
    if (!files.some((path) => marker.test(path))) return undefined;
    // A wrapper that was committed on Windows is not executable.
    const shell = Number(statOf(join(root, `${tool}w`))?.mode) & 0o100 ? "" : "sh ";
    const program = files.includes(`${tool}w`) ? `${shell}./${tool}w` : tool;
    return {
      kind,
      report,
      test: `${tool} test`,
      hasMembers: true,
      read(command, below) {
        const [called = "", ...words] = command.split(/ +/);
        const goal = words.findLast((word) => /^(test|verify|package|build|\S*check)$/i.test(word));
        const isOurs = [tool, `./${tool}w`].includes(called) && below === ".";
        if (!isOurs || !goal || /skip| -x /i.test(command)) return undefined;
        const more = flags.split(" ").filter((flag) => !words.includes(flag));
        return { name: `${tool} ${goal}`, command: [program, ...more, ...words].join(" ") };
      },
    };
  };

const maven = jvm("Maven", "mvn", /^pom\.xml$/, "-B --fail-at-end", "**/target/surefire-reports/*.xml");
const gradle = jvm(
  "Gradle",
  "gradle",
  /^(build|settings)\.gradle(\.kts)?$/,
  "--no-daemon --continue",
  "**/build/test-results/**/*.xml",
);

// A project with both Maven and Gradle has one set of tests.
const KINDS: Kind[] = [node, python, cargo, go, (found) => maven(found) ?? gradle(found)];

const NO_PROJECT =
  /^(\..*|docs?|examples?|samples?|demos?|templates?|tests?|e2e|fixtures|fuzz|bench.*|vendor|third.party|node_modules)$/i;

/** The kind's project at the root, and those one folder down that have tests of their own. */
function placesOf(kind: Kind, found: Found): Placed[] {
  const top = kind(found);
  const folders = new Map<string, string[]>();
  for (const path of top?.hasMembers ? [] : found.files) {
    const [, folder, rest] = /^([^/]+)\/(.+)/.exec(path) ?? [];
    if (folder && rest && !NO_PROJECT.test(folder))
      (folders.get(folder) ?? folders.set(folder, []).get(folder))?.push(rest);
  }
  const below = [...folders].flatMap(([folder, files]): Placed[] => {
    const part = kind({ ...found, root: join(found.root, folder), files });
    if (!part?.test) return [];
    const setup = part.setup && inSubshell(folder, part.setup);
    // A bare name matches at any depth already.
    const inputs = part.inputs?.map((glob) => (glob.includes("/") ? posix.join("/", folder, glob) : glob));
    return [{ ...part, kind: `${part.kind} in ${folder}/`, folder, setup, inputs }];
  });
  return [...(top ? [{ ...top, folder: "." }] : []), ...below];
}

function make(found: Found, others: Placed[]): Placed[] {
  const text = ["GNUmakefile", "makefile", "Makefile"].map((path) => textOf(found, path)).join("\n");
  const matches = text.replaceAll("\r", "").matchAll(/^([\w:-]+?) *:(?![=\w])(.*(?:\n\t.*)*)/gm);
  const rules = new Map([...matches].map(([, target = "", rule = ""]) => [target, rule]));
  const calleesOf = (target: string): string[] =>
    (rules.get(target)?.match(/^[^\n#]*|(make|MAKE\)) .*/g) ?? []).flatMap((line) => line.split(/\s+/));
  const target = ["test", "check"].find((name) => rules.has(name));
  const prefix = others.find((part) => part.folder === "." && part.prefix)?.prefix ?? "";
  const read: Part["read"] = (command, below) => {
    const name = /^make ([\w:-]+)$/.exec(command)?.[1];
    if (!name || !rules.has(name) || below !== ".") return undefined;
    const body = withCallees(name, calleesOf).flatMap((one) => rules.get(one) ?? []);
    return { name, command: prefix + command, body: body.join("\n") };
  };
  const test = target && !others.some((part) => part.test) ? `make ${target}` : undefined;
  return rules.size > 0 ? [{ kind: "a Makefile", folder: ".", isForAll: true, test, read }] : [];
}

const SUBMODULES: Placed = {
  kind: "submodules",
  folder: ".",
  setup: "git submodule update --init --recursive",
  inputs: [".gitmodules"],
};

export function partsOf(found: Found): Placed[] {
  const parts = KINDS.flatMap((kind) => placesOf(kind, found));
  const own = cursor(found);
  return [
    ...(found.files.includes(".gitmodules") ? [SUBMODULES] : []),
    // What the user wrote for Cursor's worktrees is known to work, so it takes the place of our guesses at an install.
    ...parts.map((part) => (own?.setup ? { ...part, setup: undefined } : part)),
    ...make(found, parts),
    ...(own ? [{ ...own, folder: "." }] : []),
  ];
}
