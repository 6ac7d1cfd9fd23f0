import { expect } from "chai";
import { execFileSync } from "node:child_process";
import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { propose } from "../../src/cli/init/propose.js";
import { toDrop } from "../../src/cli/init/settle.js";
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
  cargo: [{ "Cargo.toml": "", "Cargo.lock": "" }, "cargo fetch", "cargo test --no-fail-fast --workspace"],
  "Poetry, with a virtualenv in the worktree": [
    { "pyproject.toml": '[tool.poetry.group.dev.dependencies]\npytest = "*"\n', "poetry.lock": "" },
    "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true poetry install -n",
    ".venv/bin/python -m pytest",
  ],
  go: [{ "go.mod": "", "go.sum": "" }, "go mod download", "go test -v ./..."],
  "submodules, before the install": [
    { ".gitmodules": "", "go.mod": "" },
    "git submodule update --init --recursive && go mod download",
    "go test -v ./...",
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
      ["npm run prepare", "npm test"],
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

const scripts = (scripts) => ({ "package.json": { scripts } });
const verifyFor = async (files) => (await proposalFor(files)).defaults.verify;
const CI = ".github/workflows/ci.yml";
const workflow = (...runs) =>
  `on: [push]\njobs:\n  all:\n    steps:\n${runs.map((run) => `      - run: ${JSON.stringify(run)}\n`).join("")}`;

describe("init's choice of checks", () => {
  const SCRIPTS = scripts({
    test: "mocha",
    lint: "eslint .",
    typecheck: "tsc --noEmit",
    format: "prettier --write .",
    build: "tsc",
  });

  it("goes by the usual names with no CI, and builds first", async () => {
    const { defaults, leftOut } = await proposalFor(SCRIPTS);
    expect(defaults.verify).to.eql(["npm run build", "npm run lint", "npm run typecheck", "npm test"]);
    expect(leftOut).to.eql(["`npm run format`: rewrites files"]);
  });

  it("takes what CI calls, once, and says why it left out the rest", async () => {
    const { defaults, leftOut } = await proposalFor({
      ...scripts({
        unit: "mocha",
        types: "tsc --noEmit",
        lint: "eslint .",
        style: "run-s style:*",
        "style:js": "eslint --fix .",
        "test:e2e": "playwright test",
        "build:dev": "tsc -w",
        ship: "npm publish",
        compile: "tsc",
      }),
      [CI]: workflow(
        "npm ci\nnpm run unit && npm run types # quick\nnpm run \\\n  compile",
        "npm run unit -- --coverage",
        "npm run style\nnpm run test:e2e\nnpm run build:dev\nnpm run ship",
        "npm run unit -- --shard ${{ matrix.shard }}",
        "npm run types | tee log",
        "./scripts/lint.sh",
      ),
    });
    expect(defaults.verify).to.eql(["npm run compile", "npm run types", "npm run unit"]);
    expect(leftOut).to.eql([
      "`npm run style`: rewrites files",
      "`npm run test:e2e`: needs a browser or services",
      "`npm run build:dev`: runs in watch mode",
      "`npm run ship`: publishes or deploys",
      "`npm run unit -- --shard ${{ matrix.shard }}`: needs values that only CI has",
      "`npm run types | tee log`: is part of a longer shell command",
      "`./scripts/lint.sh`: is not a command that init knows",
      "`npm run lint`: is not called by CI",
    ]);
  });

  it("takes nothing from a workflow that publishes, deploys or pushes", async () => {
    const files = scripts({ test: "mocha", "lint:docs": "eslint docs" });
    for (const last of ["- run: npm publish", "- run: git push", "- uses: actions/deploy-pages@v4"])
      expect(await verifyFor({ ...files, [CI]: `${workflow("npm run lint:docs")}      ${last}\n` })).to.equal(
        "npm test",
      );
  });

  it("reads a workflow with a BOM, CRLF and anchors, and names one that is broken", async () => {
    const text =
      "\uFEFF# ours\non: push\nx: &lint\n  run: npm run lint\njobs:\n  a:\n    steps:\n      - <<: *lint\n      - run: |\n          npm test\n          npm run build\n";
    const { defaults, leftOut } = await proposalFor({
      ...SCRIPTS,
      [CI]: text.replaceAll("\n", "\r\n"),
      ".github/workflows/bad.yml": "jobs: [",
    });
    expect(defaults.verify).to.eql(["npm run build", "npm run lint", "npm test"]);
    expect(leftOut[0]).to.match(/^\.github\/workflows\/bad\.yml: cannot be read as YAML/);
  });

  it("reads GitLab's jobs, but not those that deploy or need services", async () => {
    const pipeline = `lint:\n  script: [npm run lint, !reference [.a, script]]\npages:\n  stage: deploy\n  script: npm run build\ndb:\n  services: [postgres]\n  script: npm test -- db\n`;
    expect(await verifyFor({ ...SCRIPTS, ".gitlab-ci.yml": pipeline })).to.eql(["npm run lint", "npm test"]);
  });

  it("proposes the form of the tests that runs once", async () => {
    const forms = [
      [{ test: "vitest" }, "npm test -- --run"],
      [{ test: "vitest run" }, "npm test"],
      [{ test: "jest --watchAll" }, "npm test -- --watchAll=false"],
      [{ test: "mocha --watch", "test:ci": "mocha" }, "npm run test:ci"],
      [{ test: "mocha --watch" }, "npm test"],
    ];
    for (const [given, verify] of forms) expect(await verifyFor(scripts(given))).to.equal(verify);
  });

  it("takes a Python check that CI starts through an environment manager", async () => {
    for (const manager of ["poetry", "hatch", "pdm", "pipenv", "pixi"]) {
      const files = { "requirements.txt": "pytest", [CI]: workflow(`${manager} run flake8`) };
      expect(await verifyFor(files)).to.eql([".venv/bin/flake8", ".venv/bin/python -m pytest"]);
    }
  });

  it("takes the checks of Python, Go and Rust that CI calls", async () => {
    const python = await proposalFor({
      "requirements.txt": "pytest",
      [CI]: workflow(
        "pip install ruff mypy",
        "ruff check src",
        "ruff format src",
        "python -m mypy src",
        "pytest --cov=src -q",
      ),
    });
    expect(python.defaults.setup).to.match(/pip install -r requirements.txt pytest ruff mypy$/);
    expect(python.defaults.verify).to.eql([
      ".venv/bin/ruff check src",
      ".venv/bin/mypy src",
      ".venv/bin/python -m pytest -q",
    ]);
    const tools = { "package.json": '{"scripts": {"test": "mocha --bail"}}' };
    expect(await verifyFor(tools)).to.equal("npm test -- --no-bail");
    expect(await verifyFor({ "package.json": "{}", [CI]: workflow("npx vitest --coverage") })).to.equal(
      "npx vitest --coverage --run",
    );
    expect(await verifyFor({ "go.mod": "", [CI]: workflow("go vet ./...") })).to.eql([
      "go vet ./...",
      "go test -v ./...",
    ]);
    const cargo = workflow(
      "cargo test --all-features",
      "cargo fmt -- --check",
      "cargo clippy ${{ env.FLAGS }}",
    );
    expect(await verifyFor({ "Cargo.toml": "", [CI]: cargo })).to.eql([
      "cargo fmt -- --check",
      "cargo clippy --workspace -- -D warnings",
      "cargo test --no-fail-fast --all-features",
    ]);
  });

  it("moves a build in Cursor's setup to the front of verify", async () => {
    const withCursor = async (...commands) => {
      const files = { ...scripts({ test: "mocha", build: "tsc" }), [CURSOR]: { "setup-worktree": commands } };
      const { setup, verify } = (await proposalFor(files)).defaults;
      return [setup, verify];
    };
    const verify = ["npm run build", "npm test"];
    expect(await withCursor("npm ci", "npm run build", "cp a b")).to.eql(["npm ci && cp a b", verify]);
    expect(await withCursor("npm ci && npm run build")).to.eql(["npm ci", verify]);
    expect(await withCursor("npm run build", "node dist/seed.js")).to.eql([
      "npm run build && node dist/seed.js",
      verify,
    ]);
  });

  it("finds projects one folder down, and the CI steps of each", async () => {
    const { defaults } = await proposalFor({
      "my web/package.json": SCRIPTS["package.json"],
      "my web/package-lock.json": "",
      "api/go.mod": "",
      "examples/package.json": TESTED["package.json"],
      [CI]: `${workflow("cd api\ngo vet ./...", "npm run lint")}        working-directory: ./my web/\n`,
    });
    expect([defaults.setup, defaults.verify]).to.eql([
      "(cd 'my web' && npm ci) && (cd api && go mod download)",
      [
        "cd api && go vet ./...",
        "cd 'my web' && npm run lint",
        "cd 'my web' && npm test",
        "cd api && go test -v ./...",
      ],
    ]);
  });

  it("prefers the wrappers of Maven and Gradle, and names their reports", async () => {
    const maven = (await proposalFor({ "pom.xml": "" })).defaults;
    const gradle = (await proposalFor({ "build.gradle.kts": "", gradlew: "" })).defaults;
    expect([maven.verify, maven.test_report, gradle.verify, gradle.test_report].flat()).to.eql([
      "mvn -B --fail-at-end test",
      "**/target/surefire-reports/*.xml",
      "sh ./gradlew --no-daemon --continue test",
      "**/build/test-results/**/*.xml",
    ]);
  });

  it("drops what is too slow, but neither the tests nor a build that they need", () => {
    const checks = [
      { command: "build", role: "build", isNeeded: true },
      { command: "lint", role: "lint" },
      { command: "test", role: "test" },
    ];
    const commands = checks.map(({ command }) => ({ command, passed: true, ms: 121_000 }));
    expect([...toDrop(checks, { verification: { commands } })]).to.eql([
      [checks[1], "lint took 121.0 s, and the limit is 120 s"],
    ]);
  });
});
