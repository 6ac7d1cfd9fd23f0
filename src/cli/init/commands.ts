// What a shell command of the project is for, judged by its words. Nothing here runs one.
import { posix } from "node:path";
import { shellWord } from "../../system/text.js";

/** A command that `init` knows. */
export interface Call {
  command: string;
  /** The script, target or tool that it calls. */
  name: string;
  /** The text of that script, and of those that it calls in turn. */
  body?: string;
}

/** In the order in which they run. */
export const ROLES = ["build", "lint", "test"] as const;
export type Role = (typeof ROLES)[number];

/** Matches whole arguments, so that `release` is found in neither `--release` nor `release.test.js`. */
const words = (pattern: string): RegExp => new RegExp(`(?:(?<![\\w./-])|(?<=bin/))(${pattern})(?![\\w./-])`);

export const BUILDS = /\b(build|compile|bundle|tsc|tsup|babel|rollup|webpack|esbuild)\b/;
export const PUBLISHES = words(
  "publish|(?<!migrate )deploy|release|(git|docker) push|twine upload|semantic-release|release-it|goreleaser|gh-pages",
);
export const NAMES_A_RELEASE = /publish|deploy|release/i;
const RUNS_TESTS = words(
  "jest|vitest|mocha|ava|pytest|unittest|--test|(go|cargo) test|(mvn|gradle) (test|verify|package|check|build)",
);
const LINTS =
  /lint|check|type|dts|tsc|\bformat\b|fmt|prettier|biome|\bvet\b|clippy|ruff|mypy|pyright|flake8|black|isort/i;
const WRITES = words(
  "--fix|--write|--apply|(prettier|gofmt|goimports) .*-w|go fmt|(cargo fmt|ruff format|black|isort)(?!.*--(check|diff))",
);
const NEEDS_SERVICES = /e2e|integration|playwright|cypress|docker/i;
const STARTS_SERVICES = words("playwright test|cypress run|docker(-compose)?");

export const SERVICES = "needs a browser or services";
export const REWRITES = "rewrites files";
export const WATCHES = "runs in watch mode";

export const textOfCall = ({ command, name, body = "" }: Call): string => `${name}\n${command}\n${body}`;

export function roleOf(call: Call): Role | undefined {
  if (RUNS_TESTS.test(textOfCall(call))) return "test";
  if (/build|compile|codegen|generate/.test(call.name)) return "build";
  if (LINTS.test(call.name)) return "lint";
  if (/test/.test(call.name)) return "test";
  return LINTS.test(call.body ?? "") ? "lint" : undefined;
}

const watches = (call: Call): boolean =>
  /--watch(All)?(?![\w=])|\b(tsc|rollup|mocha) (.* )?-w\b|\b(nodemon|vitest watch)\b/.test(
    textOfCall(call),
  ) && !/ (--run|--watch(All)?=false)$/.test(call.command);

/** Why the command is no check of a task's work, if there is a reason. */
export function objectionTo(call: Call): string | undefined {
  const text = textOfCall(call);
  if (NAMES_A_RELEASE.test(call.name) || PUBLISHES.test(text)) return "publishes or deploys";
  if (NEEDS_SERVICES.test(call.name) || STARTS_SERVICES.test(text)) return SERVICES;
  if (WRITES.test(`${call.command}\n${call.body}`)) return REWRITES;
  if (watches(call)) return WATCHES;
  return roleOf(call) ? undefined : "is no test, lint or build";
}

/** A script's name, and the names of all that it calls. */
export function withCallees(name: string, calleesOf: (name: string) => string[]): string[] {
  const names = new Set([name]);
  for (const one of names) for (const callee of calleesOf(one)) names.add(callee);
  return [...names];
}

/** Whether it is one program with fixed arguments, and so means the same outside its script. */
export const isPlain = (command: string): boolean =>
  /^([\p{L}\d_ @%+=:,./*-]|'[^'\p{C}]*'|"[^"$`\\\p{C}]*")+$/u.test(command);

const unquoted = (word: string): string => word.replace(/^(["'])(.*)\1$/, "$2");

/** A script's commands, each with the folder that it runs in. */
export function splitScript(script: string, start: string): { command: string; folder: string }[] {
  let current = start;
  const at = (path: string): string =>
    posix.join(path.startsWith("/") ? "/" : current, unquoted(path), ".").replace(/(?<=.)\/$/, "");
  return script
    .replace(/\s*\\\r?\n\s*/g, " ")
    .replace(/(^|[ \t])#[^\n"']*$|^\s*#.*/gm, "")
    .split(/\n|&&/)
    .flatMap((piece) => {
      const command = piece.trim();
      const moved = /^cd (.+)/.exec(command)?.[1];
      if (moved) current = at(moved);
      if (moved || !command) return [];
      const [flag = "", path = "."] =
        /(?<=^(?:npm|pnpm|yarn) .*)(?:--prefix|--dir|--cwd|-C)[ =](\S+) ?/.exec(command) ?? [];
      return { command: command.replace(flag, "").trim(), folder: at(path) };
    });
}

export const inFolder = (folder: string, command: string): string =>
  folder === "." ? command : `cd ${shellWord(folder.replace(/^-/, "./-"))} && ${command}`;

/** For `setup`, where all commands share one shell. */
export const inSubshell = (folder: string, command: string): string =>
  folder === "." ? command : `(${inFolder(folder, command)})`;
