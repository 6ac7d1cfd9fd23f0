import { existsSync } from "node:fs";
import { expect } from "chai";
import { condaPrograms } from "../support/conda.js";
import { script, withWorld, world } from "../support/each.js";
import { folderOf, ISOLATED, outcomeOf, project } from "../support/isolated.js";
import { bash, say } from "../support/model.js";
import { isCurrentCli } from "../support/programs.js";
import { until } from "../support/until.js";

// Real cargo, the real CLI and the real sandbox.

const CHECKED = { ...ISOLATED, verify: "cargo test --offline --lib", verify_retries: 0 };
const manifest = (name) => `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2021"\n`;
const shared = () => `${world.root}/shared-target`;
const doing = (command) => script(bash(command), say("done"));

(isCurrentCli ? describe : describe.skip)("Rust tasks whose user has one target directory", () => {
  let programs;
  before(function () {
    this.timeout(600_000);
    programs = condaPrograms("rust") ?? this.skip();
  });
  withWorld({
    onDefaults: true,
    connect: false,
    prepare() {
      world.env.PATH += `:${programs}`;
      world.env.CARGO_BUILD_RUSTFLAGS = "-C linker=cc";
      world.write("Cargo.toml", manifest("app"));
      world.write("src/lib.rs", "#[test]\nfn adds() { assert_eq!(1 + 1, 2); }\n");
      world.sh("cargo generate-lockfile --offline");
      project();
    },
  });

  for (const permission of ["sandboxed", "full"])
    it(`do not pass on each other's build (${permission})`, async () => {
      // Where the sandbox kept a task from the shared folder, its user would open it.
      world.configure({ defaults: { permission }, sandbox: { writable: [shared()] } });
      const agent = await world.connect({ env: { CARGO_TARGET_DIR: shared() } });
      const wait = "touch edited.log; until [ -e go.log ]; do sleep 0.05; done";
      const task_id = await agent.start(doing(`sed -i 's/+ 1/- 1/' src/lib.rs; ${wait}`), CHECKED);
      await until(() => existsSync(`${folderOf({ task_id })}/edited.log`));
      const good = await agent.run(doing("echo more >> a.txt"), CHECKED);
      world.write(`${folderOf({ task_id })}/go.log`, "");
      const broken = await agent.wait(task_id);
      expect([good.status, broken.status], JSON.stringify([good, broken])).to.eql(["completed", "failed"]);
      expect(JSON.stringify(broken)).to.include("left: 0");
    });

  for (const [where, name] of [
    ["the environment", () => (world.env.CARGO_BUILD_TARGET_DIR = shared())],
    [
      "cargo's config",
      () => world.write(`${world.userHome}/.cargo/config.toml`, `[build]\ntarget-dir = "${shared()}"\n`),
    ],
    [
      "the project's config",
      () => world.write(".cargo/config.toml", 'build.build-dir = "../builds"\nbuild.target-dir = "../out"\n'),
    ],
  ])
    it(`land with a sibling crate, and leave no build behind, if ${where} names it`, async () => {
      name();
      world.write("../one/Cargo.toml", manifest("one"));
      world.write("../one/src/lib.rs", "");
      world.sh(
        "cargo add --offline --path ../one; cargo generate-lockfile --offline; git add -A; git commit -qm one",
      );
      const agent = await world.connect();
      const tasks = [{ name: "a", prompt: doing("cargo build --offline && echo built > seen") }];
      const plan = await agent.call("dispatch_parallel", { tasks, land: {}, defaults: CHECKED });
      const landing = await agent.wait(plan.landing.task_id);
      expect(outcomeOf(landing), JSON.stringify(landing)).to.eql([["a"], {}]);
      expect([world.read("seen"), world.sh("git status -s")]).to.eql(["built\n", "?? seen"]);
      expect(world.sh(`find ${world.root} -name 'libapp*'`)).to.equal("");
    });

  it("keep what setup put in cargo's cache when the worktree is reused", async () => {
    const agent = await world.connect({ env: { CARGO_TARGET_DIR: shared() } });
    const options = { ...ISOLATED, setup: "cargo check --offline", setup_inputs: ["Cargo.lock"] };
    await agent.run(doing("true"), options);
    const task = await agent.run(doing("true"), {
      ...options,
      verify: "ls $CARGO_TARGET_DIR/debug/deps/libapp-*.rmeta",
    });
    expect(task.status, JSON.stringify(task)).to.equal("completed");
    expect((await agent.logs(task.task_id)).join("\n")).to.include("reused a prepared");
  });

  it("keep a target directory that lies in the checkout", async () => {
    const agent = await world.connect({ env: { CARGO_TARGET_DIR: "out" } });
    const task = await agent.run(doing("echo $CARGO_TARGET_DIR > seen"), ISOLATED);
    expect(world.read(`${folderOf(task)}/seen`)).to.equal("out\n");
  });
});
