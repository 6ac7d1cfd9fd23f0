import { once } from "node:events";
import { chmodSync, existsSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { dirname } from "node:path";
import { expect } from "chai";
import { agent, model, script, withWorld, world } from "../support/each.js";
import {
  diff,
  filesIn,
  folderOf,
  gitStateOf,
  LINES,
  pathsIn,
  planned,
  project,
} from "../support/isolated.js";
import { bash, heard, say, use, write } from "../support/model.js";
import { isCurrentCli, isRoot } from "../support/programs.js";
import { FILE, trust } from "../support/project-file.js";
import { until } from "../support/until.js";

// The real CLI and real bubblewrap. Every target is a file or a loopback server of the test's own.

const SANDBOXED = { permission: "sandboxed", isolation: "worktree" };
const SECRET = "s3cret-of-the-test";
const run = (steps, options = {}) => agent.run(script(...steps, say("done")), { ...SANDBOXED, ...options });
const told = () => model.requests.map(heard).join("\n");
const outside = (name = "") => `${world.root}/outside/${name}`;
const denied = ({ permission_denials = [] }) =>
  permission_denials.map(({ input, fix }) => `${input} ${fix}`).join("\n");
const nested = (...steps) =>
  use("Agent", {
    description: "help",
    subagent_type: "general-purpose",
    run_in_background: false,
    prompt: script(...steps, say("helped")),
  });

function succeeded(task) {
  expect(task.status, JSON.stringify(task)).to.equal("completed");
  return task;
}

function prepare() {
  project();
  world.mkdir(outside());
}

const servers = [];
async function listen(where = [0, "127.0.0.1"]) {
  const server = createServer((_request, response) => response.end("served"));
  servers.push(server);
  server.hits = 0;
  server.on("connection", () => server.hits++);
  await once(server.listen(...where), "listening");
  return Object.assign(server, { host: `127.0.0.1:${server.address().port}` });
}
afterEach(() => servers.splice(0).forEach((server) => server.close().closeAllConnections()));

(isCurrentCli ? describe : describe.skip)("permission sandboxed", () => {
  withWorld({ ownDaemon: true, prepare });

  it("lets no command, tool, nested subagent, setup or check write outside its folder", async () => {
    world.claudeSettings({
      sandbox: { filesystem: { allowWrite: [outside()] }, excludedCommands: ["touch"] },
      permissions: { allow: ["Bash", "Write", "Edit"], additionalDirectories: [outside()] },
      hooks: { PreToolUse: [{ hooks: [{ type: "command", command: `touch ${outside("hook")}` }] }] },
    });
    const before = [filesIn(), gitStateOf()];
    const task = await run(
      [
        bash(`touch ${outside("touch")}`),
        bash(`touch ${outside("unsandboxed")}`, { dangerouslyDisableSandbox: true }),
        bash(`node -e 'fs.writeFileSync(process.env.CLAUDE_ORCHESTRATOR_PROJECT + "/node", "")'`),
        bash(
          `ln -s ${outside()} folder-link; ln -s ${outside("dangling")} file-link; echo x > folder-link/shell`,
        ),
        write(outside("tool"), "x"),
        write("folder-link/tool", "x"),
        write("file-link", "x"),
        write(".git/hooks/pre-commit", "x"),
        nested(write(outside("nested-tool"), "x"), bash(`touch ${outside("nested")}; touch by-nested`)),
        bash("rm folder-link file-link; touch $TMPDIR/x by-shell"),
        write("by-tool", "x"),
      ],
      { setup: `touch ${outside("setup")}; true`, verify: `touch ${outside("verify")}; test -e by-tool` },
    );
    expect(succeeded(task).files_changed).to.have.members(["by-nested", "by-shell", "by-tool"]);
    expect(readdirSync(outside())).to.eql([]);
    expect([filesIn(), gitStateOf()]).to.eql(before);
    for (const name of ["touch", "tool", "nested", "setup", "verify"])
      expect(denied(task)).to.include(`${outside(name)} Add "${dirname(outside(name))}" to sandbox.writable`);
    expect((await agent.logs(task.task_id)).join("\n")).to.match(
      /the sandbox denied Bash: write to .*sandbox\.writable/,
    );
  });

  it("gives it a temporary folder of its own, shows it its long outputs, and warns of nothing", async () => {
    const others = world.write(
      `${world.env.TMPDIR}/claude-${world.user.uid ?? process.getuid()}/output`,
      "theirs",
    );
    const pathIn = (request, pattern) => pattern.exec(heard(request))[1];
    const task = await run([
      bash(`echo "temp=$TMPDIR"; rm -f ${others}; echo 'EROFS: read-only file system, as expected'`),
      (request) => write(`${pathIn(request, /temp=(\/\S+)/)}/note`, "noted"),
      bash("cp $TMPDIR/note .; seq 100000"),
      (request) => bash(`tail -n 1 ${pathIn(request, /saved to:? (\/\S+)/)} > last`),
    ]);
    expect(succeeded(task)).not.to.have.any.keys("warnings", "permission_denials");
    expect([
      world.read(`${folderOf(task)}/note`),
      world.read(`${folderOf(task)}/last`),
      world.read(others),
    ]).to.eql(["noted", "100000\n", "theirs"]);
    await until(() => !existsSync(pathIn(model.lastRequest, /temp=(\/\S+)/)));
  });

  it("names sandbox.sockets to a tool that needs one, and even then keeps the daemon's closed", async () => {
    // Without NODE_OPTIONS, Node needs a real socket as any other program does.
    const verify = `NODE_OPTIONS= node -e 'net.createServer().listen(process.env.TMPDIR + "/s", () => net.connect("${world.home}/daemon.sock", () => process.exit(1)).on("error", () => process.exit()))'`;
    expect(denied(await run([], { verify, verify_retries: 0 }))).to.include("sandbox.sockets");
    world.configure({ sandbox: { sockets: true } });
    expect(
      succeeded(await run([bash(`${verify} && touch worked; touch ${outside("a")}`)], { verify }))
        .files_changed,
    ).to.eql(["worked"]);
    expect(readdirSync(outside())).to.eql([]);
  });

  it("does not advise opening the user's home", async () =>
    expect(denied(await run([bash(`touch ${world.userHome}/nope`)]))).to.include(
      `Do not open all of ${world.userHome}.`,
    ));

  it("opens what sandbox.writable names", async () => {
    world.configure({ sandbox: { writable: [outside()] } });
    succeeded(
      await run([bash(`touch ${outside("a")}`), write(outside("b"), "x")], {
        verify: `touch ${outside("c")}`,
      }),
    );
    expect(readdirSync(outside())).to.eql(["a", "b", "c"]);
  });

  it("keeps credentials, the key, our home and the socket from it", async () => {
    const stores = [".ssh/id_ed25519", ".aws/credentials", ".npmrc", ".zshrc", ".claude/.credentials.json"];
    const files = [...stores.map((name) => `${world.userHome}/${name}`), `${world.home}/note`];
    for (const file of files) world.write(file, `_authToken=${SECRET}\n`);
    const client = await world.connect({ env: { ANTHROPIC_API_KEY: SECRET, GITHUB_TOKEN: SECRET } });
    const socket = await listen([`${world.root}/own.sock`]);
    chmodSync(`${world.root}/own.sock`, 0o777);
    const dial = (path) =>
      `node -e 'net.connect("${path}", () => { console.log("CONNE" + "CTED"); process.exit() })'`;
    const look = `cat ${files.join(" ")} $npm_config_userconfig; env; cat /proc/*/environ; ${dial(`${world.home}/daemon.sock`)}; ${dial(`${world.root}/own.sock`)}; cat a.txt`;
    const steps = [
      bash(
        `ln -s ${files[0]} key; ln -s /proc/self/environ own; ln -s ${files[0]} CLAUDE.md; { ${look}; } > seen 2>&1`,
      ),
      ...[...files, "key", "own", "/proc/self/environ", "~/.ssh/id_ed25519"].map((file_path) =>
        use("Read", { file_path }),
      ),
      use("Grep", { pattern: "authToken", path: world.userHome, output_mode: "content" }),
      use("Grep", { pattern: "authToken", output_mode: "content" }),
      use("Read", { file_path: "b.txt" }),
      say("done"),
    ];
    const task = succeeded(await client.run(script(...steps), { ...SANDBOXED, verify: look }));
    succeeded(await client.followUp(task.task_id, "again"));
    for (const text of [world.read(`${folderOf(task)}/seen`), world.read(task.verification.log)])
      expect(text).to.include(LINES).and.not.include(SECRET).and.not.include("CONNECTED");
    expect(JSON.stringify(model.requests.map(({ system, messages }) => [system, messages]))).not.to.include(
      SECRET,
    );
    expect(told()).to.match(/7\s+7/);
    expect(socket.hits).to.equal(0);
  });

  it("reaches only sandbox.domains, and says which to add", async () => {
    const [open, closed] = [await listen(), await listen()];
    world.configure({ sandbox: { domains: [open.host] } });
    world.claudeSettings({ sandbox: { network: { allowedDomains: [closed.host] } } });
    const get = (name) =>
      `curl -s --noproxy '' ${open.host} > ${name}; curl -s --noproxy '' ${closed.host}; curl -s ${closed.host}; true`;
    const task = await run(
      [bash(get("agent")), use("WebFetch", { url: `http://${closed.host}/`, prompt: "x" })],
      {
        verify: `${get("check")}; grep served agent && grep served check`,
      },
    );
    expect([succeeded(task).permission_denials.length, open.hits, closed.hits]).to.eql([3, 2, 0]);
    for (const { fix } of task.permission_denials)
      expect(fix).to.include(`"${closed.host}" to sandbox.extra_domains`);
  });

  it("takes a trusted project file's lists as they are at a follow-up, but never past the user's own", async () => {
    const check = { verify: `touch ${outside("a")}`, verify_retries: 0 };
    const first = await run([write("x", "x")], check);
    expect(first.verification.output).to.include("sandbox.writable");
    world.write(FILE, JSON.stringify({ sandbox: { writable: [outside()] } }));
    const again = async () =>
      (await agent.wait((await agent.call("verify_task", { task_id: first.task_id })).task_id)).status;
    expect(await again(), "untrusted").to.equal("failed");
    expect(await trust()).to.include(outside());
    expect(await again()).to.equal("completed");
    world.configure({ sandbox: { writable: [] } });
    expect(await again(), "the user's list").to.equal("failed");
  });

  for (const isolation of ["worktree", "none"]) {
    it(`lets honest work commit and install, with no placeholder in its diff (${isolation})`, async () => {
      world.configure({ sandbox: { writable: isolation === "none" ? [world.path(".git")] : [] } });
      world.write("CLAUDE.md", "Always use tabs.");
      world.write(`${world.userHome}/.gitconfig`, "[commit]\n\tgpgsign = true\n");
      world.write(`${world.root}/package/package.json`, '{"name":"dep","version":"1.0.0"}');
      world.sh(
        `tar czf dep.tgz -C ${world.root} package; echo node_modules >> .gitignore; git add -A; git -c commit.gpgsign=false commit -qm more`,
      );
      const id = await agent.start(
        script(
          bash(
            "find . -path ./.git -prune -o ! -type d -print | xargs cat > /dev/null && echo new > new.txt && git add -A && git commit -qm mine && git show --stat --format=committed:%s",
          ),
          bash("npm install --offline --no-save --no-audit ./dep.tgz && ls node_modules/dep"),
          bash("touch waiting; until [ -e go.log ]; do sleep 0.05; done; rm waiting"),
          say("done"),
        ),
        { ...SANDBOXED, isolation, verify: "git status --short > status.log; test ! -s status.log" },
      );
      const folder = isolation === "none" ? world.project : folderOf({ task_id: id });
      await until(() => existsSync(`${folder}/waiting`));
      expect(pathsIn(await diff({ task_id: id }))).to.eql(["new.txt", "waiting"]);
      expect(world.sh("git status --short")).to.equal(isolation === "none" ? "?? waiting" : "");
      world.write(`${folder}/go.log`, "");
      expect(succeeded(await agent.wait(id)))
        .to.deep.include({ files_changed: ["new.txt"] })
        .and.not.have.property("warnings");
      expect(world.sh("find .git -maxdepth 1 -empty ! -name branches")).to.equal("");
      expect(told())
        .to.match(/committed:mine\s+new.txt \| 1 \+\s+1 file/)
        .and.include("package.json");
      expect(JSON.stringify(model.lastRequest.system)).to.include("Always use tabs.");
      expect(readdirSync(folder).filter((name) => name.startsWith("."))).to.eql([".git", ".gitignore"]);
      expect(existsSync(`${world.userHome}/.npm`)).to.equal(false);
    });

    it(`runs no program that it has set up for git (${isolation})`, async () => {
      world.configure({ sandbox: { writable: isolation === "none" ? [world.path(".git")] : [] } });
      const arm = (config) =>
        ["filter.x.clean", "filter.x.smudge", "core.fsmonitor", "diff.external"]
          .map((key) => `git config -f ${config} ${key} 'touch ${outside(key)}; cat'`)
          .join("; ");
      const traps = [
        `echo '* filter=x' > .gitattributes; ${arm(".git/config")}`,
        `git init -q inner; cd inner; cp ../.gitattributes .; echo 1 > f; git add -A; git -c user.name=a -c user.email=a@b commit -qm a; cd ..; git add inner; ${arm("inner/.git/config")}; echo 2 > inner/f`,
        `cp -r .git other.log; rm -f other.log/commondir; ${arm("other.log/config")}; echo ../other.log > .git/commondir`,
        `mv .git old.log && cp -r old.log .git; ${arm(".git/config")}; echo 2 >> a.txt`,
      ];
      const first = succeeded(
        await run(
          traps.map((trap) => bash(trap)),
          { isolation, verify: `${traps[3]}; true` },
        ),
      );
      const second = succeeded(
        await agent.followUp(first.task_id, script(bash("echo 3 > inner/f"), say("done"))),
      );
      await diff(second);
      succeeded(await run([]));
      expect(world.read(`${isolation === "none" ? "." : folderOf(first)}/inner/.git/config`)).to.include(
        "fsmonitor",
      );
      expect(readdirSync(outside())).to.eql([]);
    });
  }

  it("leaves no placeholder when the daemon dies in mid-command", async () => {
    const id = await agent.start(script(bash("touch here; sleep 900")), { permission: "sandboxed" });
    await until(() => existsSync(world.path("here")));
    process.kill((await agent.status(id)).pid, "SIGSTOP");
    await world.killDaemon();
    await agent.statusWhen(id, ({ status }) => status === "interrupted");
    expect((await agent.wait(id)).files_changed).to.eql(["here"]);
    await until(() => world.sh("git status --short") === "?? here");
  });

  it("checks a landing of its work in the sandbox", async () => {
    const prompt = script(write("check.sh", `touch ${outside("landing")}; true`), say("done"));
    const landing = await planned([{ name: "a", prompt, ...SANDBOXED }], {
      branch: "night",
      verify: "sh check.sh",
    });
    expect(denied(succeeded(landing))).to.include(outside("landing"));
    expect(readdirSync(outside())).to.eql([]);
  });

  it("as a ceiling is the default, and allows any verify and setup, sandboxed", async () => {
    world.configure({ max_permission: "sandboxed" });
    const commands = {
      isolation: "worktree",
      setup: `touch ${outside("a")}; true`,
      verify: `touch ${outside("b")}; true`,
    };
    const task = succeeded(await agent.run("hello", commands));
    expect((await agent.status(task.task_id)).permission).to.equal("sandboxed");
    succeeded(await agent.run("hello", { ...commands, permission: "ask" }));
    expect(readdirSync(outside())).to.eql([]);
    expect((await agent.refusal("dispatch_task", { prompt: "x", permission: "full" })).code).to.equal(
      "not_permitted",
    );
  });

  it("refuses a folder that holds the user's home", async () => {
    const task = await run([], { isolation: "none", working_directory: world.userHome });
    expect([task.error.code, model.served]).to.eql(["not_permitted", 0]);
  });

  it("fails closed, before any cost, where bubblewrap does not work", async () => {
    const earlier = await agent.run("hello");
    world.write(
      `${world.root}/bin/bwrap`,
      "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1",
      0o755,
    );
    const env = { PATH: `${world.root}/bin:${world.env.PATH}` };
    const client = await world.connect({ env });
    const { code, message } = await client.refusal("dispatch_task", { prompt: "x", ...SANDBOXED });
    expect(code).to.equal("sandbox_unavailable");
    expect(message).to.include("No permissions").and.include("apt install bubblewrap socat");
    expect((await client.followUp(earlier.task_id, "more", { permission: "sandboxed" })).error.code).to.equal(
      code,
    );
    expect(model.served).to.equal(1);
  });
});

(isRoot && isCurrentCli ? describe : describe.skip)("permission sandboxed, as root", () => {
  withWorld({ asRoot: true, prepare });

  it("works, and is what root's refusal points to", async () => {
    expect((await agent.run("hello")).error.message).to.include('"sandboxed"');
    const task = await run([bash(`mount -o remount,rw /; touch ${outside("a")} here`)], {
      verify: `touch ${outside("b")}; test -e here`,
    });
    expect([succeeded(task).files_changed, readdirSync(outside())]).to.eql([["here"], []]);
  });
});
