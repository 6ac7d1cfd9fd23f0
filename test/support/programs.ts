import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  chmodSync,
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

// The programs that tests, the demo and the benchmark run, and the user that they run as.

export const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));
export const isRoot = process.getuid?.() === 0;

/** The CLI refuses to skip permission prompts as root, so root runs everything as this user. */
export const USER = isRoot ? { uid: 65534, gid: 65534 } : {};

// What root installs and builds here, USER must be able to read.
if (isRoot) process.umask(0o022);

const PINNED_CLI = "2.1.358";
export const CLI_VERSION = process.env.TEST_CLAUDE_VERSION ?? PINNED_CLI;
export const isCurrentCli = CLI_VERSION === PINNED_CLI;

// On macOS the usual temporary folder is too long for a socket, and under sudo it may be closed to USER.
export const TEMP = process.platform === "win32" ? tmpdir() : "/tmp";

export function cacheFolder() {
  const folder = join(TEMP, `claude-orchestrator-cache-${process.getuid?.() ?? 0}`);
  mkdirSync(folder, { recursive: true });
  if (process.getuid && lstatSync(folder).uid !== process.getuid())
    throw new Error(`${folder} belongs to another user; remove it.`);
  chmodSync(folder, 0o755);
  return folder;
}

/** Installs a package outside the checkout on first use: none of them may become a dependency. */
export function cachedPackage(spec, ...flags) {
  const prefix = join(cacheFolder(), spec.replace(/[@/]/g, "_"));
  if (!existsSync(prefix)) {
    console.error(`Installing ${spec} into ${prefix} (once)`);
    const draft = mkdtempSync(`${prefix}.draft`);
    chmodSync(draft, 0o755);
    execFileSync(
      "npm",
      ["install", "--prefix", draft, "--no-audit", "--no-fund", "--loglevel=error", ...flags, spec],
      {
        stdio: ["ignore", 2, 2],
      },
    );
    renameSync(draft, prefix);
  }
  return join(prefix, "node_modules");
}

export const realCli = (version = CLI_VERSION) =>
  join(cachedPackage(`@anthropic-ai/claude-code@${version}`), ".bin", "claude");

const filesAt = (path) =>
  statSync(path).isDirectory() ? readdirSync(path).flatMap((name) => filesAt(join(path, name))) : [path];

function digestOf(...parts) {
  const hash = createHash("sha256");
  for (const file of parts
    .map((part) => join(CHECKOUT, part))
    .filter(existsSync)
    .flatMap(filesAt))
    hash.update(`${file}\0`).update(readFileSync(file));
  return hash.digest("hex");
}

/** Builds, unless dist is exactly what the last build made of these same sources. */
export function build() {
  const stamp = join(CHECKOUT, "node_modules", ".cache", "last-build");
  const sources = digestOf(
    "src",
    "test/tools/bundle.mjs",
    "tsconfig.json",
    "package.json",
    "package-lock.json",
  );
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === sources + digestOf("dist")) return;
  execFileSync("npm", ["run", "--silent", "build"], { cwd: CHECKOUT, stdio: ["ignore", 2, 2] });
  mkdirSync(dirname(stamp), { recursive: true });
  writeFileSync(stamp, sources + digestOf("dist"));
}

export function scratchFolder(name) {
  const folder = mkdtempSync(join(TEMP, `${name}-`));
  chmodSync(folder, 0o755);
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

const isReadable = (path) => !isRoot || spawnSync("test", ["-r", path], { ...USER, cwd: "/" }).status === 0;

// The workers of a parallel run inherit this, so that copies are made once.
let reachable = process.env.TEST_PRODUCT && JSON.parse(process.env.TEST_PRODUCT);

/** Node and the checkout, or copies of them if they are closed to USER, as they are under /root. */
export function product() {
  if (reachable) return reachable;
  let [node, root] = [process.execPath, CHECKOUT];
  if (!isReadable(node)) cpSync(process.execPath, (node = join(scratchFolder("node"), "node")));
  if (!isReadable(join(root, "dist", "index.js"))) {
    root = scratchFolder("checkout");
    for (const part of ["dist", "src", "node_modules", ".cursor", "package.json", "tsconfig.json"])
      cpSync(join(CHECKOUT, part), join(root, part), { recursive: true, verbatimSymlinks: true });
    execFileSync("chmod", ["-R", "a+rX", root]);
  }
  const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  return (reachable = {
    node,
    root,
    version,
    entry: join(root, "dist", "index.js"),
    path: `${dirname(node)}:/usr/local/bin:/usr/bin:/bin`,
  });
}
