import { expect } from "chai";
import { execFileSync } from "node:child_process";
import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { propose } from "../../src/cli/init/propose.js";
import { PROJECT_FILE, projectSchema } from "../../src/daemon/settings/project-file.js";
import { scratchFolder } from "../support/programs.js";

const base = realpathSync(scratchFolder("propose"));
let projects = 0;

async function proposalFor(files, { isRepository = true } = {}) {
  const root = join(base, String(projects++));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), typeof content === "string" ? content : JSON.stringify(content));
  }
  if (isRepository) execFileSync("git", ["init", "-q", root]);
  const proposal = await propose(root);
  return { ...proposal, ...projectSchema.parse(JSON.parse(proposal.files.get(PROJECT_FILE))) };
}

const TESTED = { "package.json": { scripts: { test: "mocha" } } };
const CURSOR = ".cursor/worktrees.json";

/** Each kind's files, all of which are inputs, then its setup and its verify. */
const KINDS = {
  npm: [{ ...TESTED, "package-lock.json": "" }, "npm ci", "npm test"],
  "npm's placeholder for tests": [
    { "package.json": { scripts: { test: 'echo "Error: no test specified" && exit 1' } } },
    "npm install --no-package-lock",
    undefined,
  ],
  yarn: [{ ...TESTED, "yarn.lock": "" }, "yarn install --frozen-lockfile", "yarn test"],
  "a yarn 4 workspace": [
    {
      "package.json": { packageManager: "yarn@4.1.0", workspaces: ["a"] },
      "yarn.lock": "",
      "a/package.json": TESTED["package.json"],
    },
    "yarn install --immutable",
    "yarn workspaces foreach --all run test",
  ],
  bun: [{ ...TESTED, "bun.lock": "" }, "bun install --frozen-lockfile", "bun run test"],
  uv: [
    { "pyproject.toml": '[project.optional-dependencies]\r\ndev = ["pytest"]\r\n', "uv.lock": "" },
    "uv sync --locked --extra dev",
    "uv run --no-sync python -m pytest",
  ],
  cargo: [{ "Cargo.toml": "", "Cargo.lock": "" }, "cargo fetch", "cargo test --workspace"],
  go: [{ "go.mod": "", "go.sum": "" }, "go mod download", "go test ./..."],
  "submodules, before the install": [
    { ".gitmodules": "", "go.mod": "" },
    "git submodule update --init --recursive && go mod download",
    "go test ./...",
  ],
  "Cursor's own setup, in place of a guess": [
    { ...TESTED, [CURSOR]: { "setup-worktree": ["# first", "npm i", "cp $ROOT_WORKTREE_PATH/.env ."] } },
    'export ROOT_WORKTREE_PATH="$CLAUDE_ORCHESTRATOR_PROJECT" && npm i && cp $ROOT_WORKTREE_PATH/.env .',
    "npm test",
  ],
};

describe("init's proposal", () => {
  for (const [kind, [files, setup, verify]] of Object.entries(KINDS))
    it(`knows ${kind}`, async () => {
      const { defaults } = await proposalFor(files);
      expect(defaults).to.include({ isolation: "worktree", prove: true, setup });
      expect([defaults.verify, defaults.setup_inputs]).to.eql([
        verify,
        Object.keys(files).filter((path) => !path.startsWith("a/")),
      ]);
    });

  it("never lets a reused install stand in for a build of the sources", async () => {
    const rooted = async (prepare) =>
      (await proposalFor({ "package.json": { scripts: { test: "mocha", prepare } } })).defaults.verify;
    expect([await rooted("husky && cp a.js dist"), await rooted("husky || true")]).to.eql([
      "npm run prepare && npm test",
      "npm test",
    ]);
    const { defaults } = await proposalFor({
      "package.json": { workspaces: ["lib", "app"] },
      "lib/package.json": { scripts: { prepare: "cp src.js dist/i.js" } },
      "app/package.json": {},
    });
    expect([defaults.setup_inputs, defaults.verify]).to.eql([["package.json", "/lib"], undefined]);
  });

  it("uses a Makefile's test target only where nothing else runs tests", async () => {
    const Makefile = "test := 1\ncheck: all\n\t./run\n";
    expect((await proposalFor({ Makefile })).defaults.verify).to.equal("make check");
    expect((await proposalFor({ Makefile, ...TESTED })).defaults.verify).to.equal("npm test");
  });

  it("has an ignored .env copied, but leaves the user's own list alone", async () => {
    const files = { ".gitignore": ".env*\n", ".env": "", ".env.production": "" };
    expect((await proposalFor(files)).files.get(".worktreeinclude")).to.equal("/.env\n");
    const own = await proposalFor({ ...files, ".worktreeinclude": "" });
    expect([...own.files.keys()]).to.eql([PROJECT_FILE]);
    expect(own.notes.join()).to.include(".env");
  });

  it("is only a check outside a repository", async () =>
    void expect((await proposalFor(TESTED, { isRepository: false })).defaults).to.eql({
      verify: "npm test",
    }));
});
