import { posix } from "node:path";
import { asObject, asText, type Json, parseObject } from "../../agent/json.js";
import { BUILDS, type Call, objectionTo, withCallees } from "./commands.js";
import { type Found, objectIn, type Part, present, textOf } from "./found.js";

const MANAGERS = {
  pnpm: {
    locks: ["pnpm-lock.yaml"],
    locked: "pnpm install --frozen-lockfile",
    loose: "pnpm install --no-lockfile",
    all: "pnpm -r --if-present run",
  },
  yarn: {
    locks: ["yarn.lock"],
    locked: "yarn install --frozen-lockfile",
    loose: "yarn install",
    all: "yarn workspaces run",
  },
  bun: {
    locks: ["bun.lock", "bun.lockb"],
    locked: "bun install --frozen-lockfile",
    loose: "bun install",
    all: "bun run --filter '*'",
  },
  npm: {
    locks: ["package-lock.json", "npm-shrinkwrap.json"],
    locked: "npm ci",
    loose: "npm install --no-package-lock",
    all: "npm run --workspaces --if-present",
  },
};
const YARN_2 = {
  ...MANAGERS.yarn,
  locked: "yarn install --immutable",
  all: "yarn workspaces foreach --all run",
};

/** For each kind of check, the names of its script, the best first. */
const USUAL = [
  ["build", "compile"],
  ["lint", "lint:check", "check:lint"],
  ["typecheck", "type-check", "check-types", "check:types", "test:types", "types", "tsc", "check"],
  ["format:check", "format-check", "check:format", "check-format", "fmt:check", "prettier:check", "format"],
];
const TESTS = ["test", "test:ci", "test:run", "test:once", "test:unit"];
const TOOLS = /^(tsc|vue-tsc|eslint|oxlint|biome|prettier|stylelint|vitest|jest|mocha)$/;
const SPREADS = / (-r|--recursive|--filter|-ws|--workspaces?|workspaces)\b|\b(turbo|lerna|nx) /;

/** The flag that makes a runner run once and to its end, by how a script ends. */
const RUN_ONCE: [RegExp, string][] = [
  [/\bvitest(?![^&|;]*\brun\b)( [^&|;]*)?$/, "--run"],
  [/\b(jest .*--watchAll|(react-scripts|craco) test)(?!.*=false)[^&|;]*$/, "--watchAll=false"],
  [/\b(jest .*--watch|ng test)(?!.*=false)[^&|;]*$/, "--watch=false"],
  [/\bmocha .*--bail(?!.*--no-bail)[^&|;]*$/, "--no-bail"],
];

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

/** Reads a call of a script or a tool. A script's name may also stand for those of the workspace's members. */
function callOf(command: string, manifest: Json, members: Json[]): Call | undefined {
  if (/^node --test\b/.test(command)) return { command, name: "test" };
  const [manager = "", ...words] = command
    .replace(/ (--filter|-F|--workspace|workspace|(?<=^npm .*)-w) \S+/g, " --filter")
    .split(/ +/);
  const name = words.find((word) => !/^(-|(run|run-script|exec|workspaces|foreach|turbo)$)/.test(word));
  if (!/^(npm|npx|pnpm|yarn|bun|bunx)$/.test(manager) || !name) return undefined;
  const flagFor = (text: string): string | undefined => RUN_ONCE.find(([pattern]) => pattern.test(text))?.[1];
  if (TOOLS.test(name) && !scriptIn(manifest, name))
    return { command: [command, flagFor(command)].filter(Boolean).join(" "), name };
  const isSpread = SPREADS.test(` ${words.join(" ")} ${scriptIn(manifest, name)}`);
  const bodies = [manifest, ...(isSpread ? members : [])].flatMap((owner) => {
    const scripts = Object.keys(asObject(owner["scripts"]));
    const calleesOf = (script: string): string[] => {
      const calls = scriptIn(owner, script).match(/\b(npm|pnpm|yarn|bun|run-[sp]|concurrently)\b[^&|;]*/g);
      const globs = calls?.join(" ").split(/[\s"']+(?:npm:)?/) ?? [];
      const isCalled = (other: string): boolean =>
        globs.some((glob) => other === glob || (/.\*$/.test(glob) && other.startsWith(glob.split("*")[0]!)));
      return [`pre${script}`, `post${script}`, ...scripts.filter(isCalled)].filter((one) =>
        scriptIn(owner, one),
      );
    };
    return scriptIn(owner, name) ? withCallees(name, calleesOf).map((one) => scriptIn(owner, one)) : [];
  });
  if (bodies.length === 0 || (/^(ci|install)$/.test(name) && !words.includes("run"))) return undefined;
  const script = scriptIn(manifest, name);
  const once = flagFor([script, ...words.slice(words.indexOf(name) + 1)].join(" "));
  const dashes = manager === "npm" && !words.includes("--") ? " --" : "";
  return { command: once ? `${command}${dashes} ${once}` : command, name, body: bodies.join("\n") };
}

export function node(found: Found): Part | undefined {
  const has = (path: string): boolean => found.files.includes(path);
  if (!has("package.json")) return undefined;
  const manifest = objectIn(posix.join(found.root, "package.json"), textOf(found, "package.json"));
  const declared = asText(manifest["packageManager"]) ?? (has("pnpm-workspace.yaml") ? "pnpm@" : "");
  const names = Object.keys(MANAGERS) as (keyof typeof MANAGERS)[];
  const name =
    names.find((name) => declared.startsWith(`${name}@`)) ??
    names.find((name) => MANAGERS[name].locks.some(has)) ??
    "npm";
  const manager =
    name === "yarn" && (has(".yarnrc.yml") || /^yarn@[2-9]/.test(declared)) ? YARN_2 : MANAGERS[name];
  const isWorkspace = "workspaces" in manifest || has("pnpm-workspace.yaml");
  const members = isWorkspace ? found.files.filter((path) => path.endsWith("/package.json")) : [];
  const memberAt = (path: string): Json => parseObject(textOf(found, path)) ?? {};
  // A member that the install builds makes all of its files inputs.
  const built = members
    .filter((path) => installScriptOf(memberAt(path)))
    .map((path) => `/${posix.dirname(path)}`);
  const manifests = members.map(memberAt);
  const run = (script: string): string[] => {
    // `bun test` would run bun's own runner in place of the script.
    if (scriptIn(manifest, script))
      return [`${name} ${script === "test" && name !== "bun" ? "" : "run "}${script}`];
    return manifests.some((member) => scriptIn(member, script)) ? [`${manager.all} ${script}`] : [];
  };
  const tests = TESTS.flatMap(run);
  const runsOnce = (command: string): boolean => {
    const call = callOf(command, manifest, manifests);
    return call?.command === command && !objectionTo(call);
  };
  // A reused install does not build again, and the tests must not see an older build.
  const build = installScriptOf(manifest);
  const isBuiltAnyway = BUILDS.test(`${scriptIn(manifest, "pretest")} ${scriptIn(manifest, "test")}`);
  return {
    kind: isWorkspace ? `${name} workspaces` : name,
    setup: manager.locks.some(has) ? manager.locked : manager.loose,
    test: tests.find(runsOnce) ?? tests[0],
    usual: USUAL.flatMap((scripts) => scripts.flatMap(run).slice(0, 1)),
    builds: tests.length > 0 && build && !isBuiltAnyway ? run(build) : [],
    hasMembers: isWorkspace,
    read(command, below) {
      if (below === ".") return callOf(command, manifest, manifests);
      const path = `${below}/package.json`;
      return members.includes(path) ? callOf(command, memberAt(path), []) : undefined;
    },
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
