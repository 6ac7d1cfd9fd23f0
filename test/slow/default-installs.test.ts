import { execFileSync } from "node:child_process";
import { expect } from "chai";
import { model, script, withWorld, world } from "../support/each.js";
import { filesIn, outcomeOf } from "../support/isolated.js";
import { bash, heard, say } from "../support/model.js";
import { cachedPackage, isCurrentCli } from "../support/programs.js";

// Ordinary projects, installed from the npm registry in the default sandbox, with no setting of ours.

const npm = (...args) => execFileSync("npm", args, { encoding: "utf8" }).trim();
const NPM_REGISTRY = npm("config", "get", "registry");
const CERTIFICATES = Object.entries(process.env).filter(([name]) => /^(NODE_EXTRA_CA|SSL_CERT)/.test(name));

function onPath(spec) {
  world.env.PATH = `${cachedPackage(spec)}/.bin:${world.env.PATH}`;
}

/** A project whose test needs tsx, as its user has it after an install. */
function nodeProject(install, manifest = {}, files = {}) {
  const all = {
    ".gitignore": "node_modules\n.yarn\n.pnp.*\n",
    "package.json": JSON.stringify({
      name: "app",
      scripts: { test: "tsx --test a.test.ts" },
      devDependencies: { tsx: "4.20.6" },
      ...manifest,
    }),
    "a.test.ts": 'import test from "node:test";\ntest("a", (): void => {});\n',
    ...files,
  };
  for (const [name, text] of Object.entries(all)) world.write(name, text);
  // In a home of its own, so that the task finds nothing downloaded yet.
  world.sh(`export HOME=${world.mkdir(`${world.root}/installer`)}; ${install}`);
  world.repo({});
}

/** Runs init, then a task whose subagent runs `command`. Returns what that printed. */
async function tryOut(command) {
  // The CLI itself keeps a line in git's ignore file.
  const usersFiles = () =>
    filesIn(world.userHome)
      .split("\n")
      .filter((line) => !/\.\/\.(claude|config\/git\/ignore)/.test(line));
  const before = usersFiles();
  const { code, stdout, stderr } = await world.cli(["init", "--yes"]);
  expect(code, stdout + stderr).to.equal(0);
  const agent = await world.connect();
  const task = await agent.run(script(bash(`${command} && echo new > new.txt`), say("done")));
  expect(task.status, JSON.stringify(task)).to.equal("completed");
  expect(task.files_changed, heard(model.lastRequest).slice(-2000)).to.eql(["new.txt"]);
  expect(task).not.to.have.property("permission_denials");
  expect((await agent.status(task.task_id)).permission).to.equal("sandboxed");
  expect(usersFiles()).to.eql(before);
  return heard(model.lastRequest);
}

(isCurrentCli ? describe : describe.skip)("the default sandbox, on a real install", function () {
  this.timeout(600_000);
  withWorld({
    onDefaults: true,
    connect: false,
    prepare() {
      Object.assign(world.env, Object.fromEntries(CERTIFICATES), {
        npm_config_registry: NPM_REGISTRY,
        YARN_NPM_REGISTRY_SERVER: NPM_REGISTRY,
        COREPACK_NPM_REGISTRY: NPM_REGISTRY.replace(/\/$/, ""),
      });
      // Tools look for these, and must bear their being closed.
      world.write(`${world.userHome}/.npmrc`, "//example.com/:_authToken=secret\n");
      world.write(`${world.userHome}/.yarnrc.yml`, "npmAuthToken: secret\n");
      world.write(`${world.userHome}/.netrc`, "machine example.com login me password secret\n");
    },
  });

  it("serves npm", async () => {
    nodeProject("npm install");
    await tryOut("npm test");
  });

  it("lands commits that husky, lint-staged and commitlint have judged", async () => {
    const manifest = {
      scripts: { prepare: "husky", test: "node a.js" },
      devDependencies: {
        husky: "9.1.7",
        "lint-staged": "15.5.2",
        prettier: "3.6.2",
        "@commitlint/cli": "19.8.1",
        "@commitlint/config-conventional": "19.8.1",
      },
      "lint-staged": { "*.js": "prettier --write" },
      commitlint: { extends: ["@commitlint/config-conventional"] },
    };
    nodeProject("npm install", manifest, {
      "a.js": "",
      ".husky/pre-commit": "npx lint-staged\n",
      ".husky/commit-msg": 'npx --no -- commitlint --edit "$1"\n',
    });
    world.sh("git config user.name user; git config user.email user@localhost; npx husky");
    const init = await world.cli(["init", "--yes"]);
    expect([init.code, /denied|sandbox it fails/.test(init.stdout)], init.stdout + init.stderr).to.eql([
      0,
      false,
    ]);

    const agent = await world.connect();
    const committing = (file, flags) => bash(`echo 'let  x' > ${file}; git add -A; git commit -q ${flags}`);
    const prompts = {
      heeds: script(committing("b.js", "-m 'feat: add b'"), say("done")),
      skips: script(bash("npm install"), committing("c.js", "--no-verify -m 'Added c'"), say("done")),
    };
    const { tasks, landing } = await agent.call("dispatch_parallel", {
      tasks: Object.entries(prompts).map(([name, prompt]) => ({ name, prompt })),
      land: { branch: "night", on_failure: "hold" },
    });
    const night = await agent.wait(landing.task_id);
    expect(outcomeOf(night), JSON.stringify(night)).to.eql([["heeds"], { skips: "breaks_check" }]);
    expect(night.held[0].detail).to.match(/refuses the message "Added c"[^]*type-empty/);
    for (const { task_id } of [...tasks, landing])
      expect(JSON.stringify((await agent.wait(task_id)).permission_denials)).to.equal(undefined);

    await agent.followUp("skips", script(bash("git commit --allow-empty -m 'feat: add c'"), say("done")));
    await agent.wait((await agent.call("land_tasks", { branch: "night" })).task_id);
    expect(world.sh("git log --format=%s main..night; git show night:b.js night:c.js")).to.equal(
      "feat: add c\nfeat: add b\nlet x;\nlet x;",
    );
  });

  it("serves a pinned pnpm that differs from the installed one", async () => {
    onPath("pnpm@10.18.3");
    nodeProject("pnpm install", { packageManager: "pnpm@9.15.9" });
    expect(await tryOut("echo release $(pnpm -v) && pnpm test")).to.include("release 9.15.9");
  });

  it("serves pnpm's standalone program", async () => {
    onPath("@pnpm/exe@10.18.3");
    nodeProject("pnpm install");
    await tryOut("pnpm test");
  });

  it("serves pnpm through corepack", async () => {
    const bin = world.mkdir(`${world.root}/bin`);
    world.sh(`${cachedPackage("corepack@0.34.0")}/.bin/corepack enable --install-directory ${bin}`);
    world.env.PATH = `${bin}:${world.env.PATH}`;
    const hash = npm("view", "pnpm@10.18.3", "dist.shasum");
    nodeProject("pnpm install", { packageManager: `pnpm@10.18.3+sha1.${hash}` });
    await tryOut("pnpm test");
  });

  it("serves yarn 1", async () => {
    onPath("yarn@1.22.22");
    nodeProject("yarn install", {}, { ".yarnrc": `registry "${NPM_REGISTRY}"\n` });
    await tryOut("yarn test");
  });

  it("serves yarn 4", async () => {
    onPath("@yarnpkg/cli-dist@4.9.2");
    nodeProject("yarn install", {}, { ".yarnrc.yml": "nodeLinker: node-modules\n" });
    await tryOut("yarn test");
  });
});
