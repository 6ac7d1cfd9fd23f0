import { asText, type Json, parseObject } from "../../agent/json.js";
import { posix } from "node:path";
import { type Found, objectIn, type Part, present, textOf } from "./found.js";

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

const BUILDS = /\b(build|compile|bundle|tsc|tsup|babel|rollup|webpack|esbuild)\b/;
const READS_NO_SOURCE =
  /^(npx |pnpm )?(husky|lefthook|simple-git-hooks|patch-package|git config|is-ci|true)\b/;

/** A script that an install runs, and that may build from the sources. */
const installScriptOf = (manifest: Json): string | undefined =>
  ["prepare", "postinstall", "install"].find((name) =>
    scriptIn(manifest, name)
      .split(/&&|\|\||;/)
      .some((step) => step.trim() && !READS_NO_SOURCE.test(step.trim())),
  );

/** Empty if there is none, or only the one that `npm init` writes. */
function scriptIn(manifest: Json, name: string): string {
  const script = asText((manifest["scripts"] as Json | undefined)?.[name])?.trim() ?? "";
  return script.includes("no test specified") ? "" : script;
}

export function node(found: Found): Part | undefined {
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
  const test = scriptIn(manifest, "test");
  const members = isWorkspace ? found.files.filter((path) => path.endsWith("/package.json")) : [];
  const memberAt = (path: string): Json => parseObject(textOf(found, path)) ?? {};
  const hasMemberTest = members.some((path) => scriptIn(memberAt(path), "test"));
  // A member that the install builds makes all of its files inputs.
  const built = members
    .filter((path) => installScriptOf(memberAt(path)))
    .map((path) => `/${posix.dirname(path)}`);
  // `bun test` would run bun's own runner in place of the script.
  const tests = test
    ? `${name} ${name === "bun" ? "run " : ""}test`
    : hasMemberTest
      ? manager.all
      : undefined;
  // A reused install does not build again, and the tests must not see an older build.
  const build = installScriptOf(manifest);
  const isBuiltAnyway = BUILDS.test(`${scriptIn(manifest, "pretest")} ${test}`);
  return {
    kind: isWorkspace ? `${name} workspaces` : name,
    setup: manager.locks.some(has) ? manager.locked : manager.loose,
    verify: tests && build && !isBuiltAnyway ? `${name} run ${build} && ${tests}` : tests,
    inputs: present(found, [
      "package.json",
      ...manager.locks,
      "pnpm-workspace.yaml",
      ".npmrc",
      ".yarnrc",
      ".yarnrc.yml",
      "bunfig.toml",
      "/patches",
      ...built,
    ]),
  };
}
