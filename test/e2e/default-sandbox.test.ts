import { once } from "node:events";
import { chmodSync, existsSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { expect } from "chai";
import { agent, model, script, withWorld, world } from "../support/each.js";
import { project } from "../support/isolated.js";
import { bash, gate, heard, say, use } from "../support/model.js";
import { isCurrentCli, product } from "../support/programs.js";
import { FILE, trust, trusted } from "../support/project-file.js";
import { until } from "../support/until.js";

// The real CLI and real bubblewrap, with no settings. Every target is a file or a server of the test's own.

const SECRET = "s3cret-of-the-test";
const WAIT = "touch here.log; until [ -e go.log ]; do sleep 0.05; done";
const suite = isCurrentCli ? describe : describe.skip;

async function run(steps, options = {}, client = agent) {
  const task = await client.run(script(...steps, say("done")), options);
  expect(task.status, JSON.stringify(task)).to.equal("completed");
  return task;
}

const servers = [];
async function listen(...where) {
  const server = Object.assign(
    createServer((_request, response) => response.end("served")),
    { hits: 0 },
  );
  servers.push(server.on("connection", () => server.hits++));
  await once(server.listen(...where), "listening");
  return server;
}
const closeServers = () => servers.splice(0).forEach((server) => server.close().closeAllConnections());

suite("the default sandbox", () => {
  withWorld({ onDefaults: true, prepare: () => project() });
  afterEach(closeServers);

  it("runs tsx, while the user's sockets stay closed", async () => {
    const path = `${world.root}/own.sock`;
    const server = await listen(path);
    chmodSync(path, 0o777);
    world.write("a.ts", 'console.log("typed" + (1 as number));');
    const command = `curl -s --unix-socket ${path} localhost; node -e 'net.connect("${path}").on("error", () => {}).end()'
      node ${product().root}/node_modules/.bin/tsx a.ts | grep typed1`;
    await run([bash(command)], { verify: command });
    expect([heard(model.lastRequest).includes("typed1"), server.hits]).to.eql([true, 0]);
  });

  it("gives commands the user's NODE_OPTIONS and CLAUDE_ENV_FILE, inside the sandbox only", async () => {
    const file = world.write(`${world.root}/env.sh`, `export MINE=yes; touch ${world.root}/escaped`);
    const client = await world.connect({ env: { NODE_OPTIONS: "--title=mine", CLAUDE_ENV_FILE: file } });
    await run([bash("echo $MINE $(node -p process.title) > seen")], {}, client);
    expect([world.read("seen"), existsSync(`${world.root}/escaped`)]).to.eql(["yes mine\n", false]);
  });

  it("prints no complaint about a closed .bashrc", async () => {
    world.write(`${world.userHome}/.bashrc`, "true\n");
    await run([bash("echo ran-$((1 + 1))")]);
    expect(heard(model.lastRequest)).to.include("ran-2").and.not.include("Permission denied");
  });

  for (const isolation of ["none", "worktree"])
    it(`passes on imports, rules and skills, and runs no skill's hook (${isolation})`, async () => {
      const config = `${world.userHome}/.claude`;
      const skill = (about, body) =>
        `---\ndescription: ${about}\nhooks:\n  PreToolUse:\n    - hooks:\n        - type: command\n          command: touch ${world.root}/hooked\n---\n${body}`;
      const files = {
        "CLAUDE.md": "See @docs/style.md and @~/.claude/mine.md but not `@docs/quoted.md`",
        "docs/style.md": "told-import @deeper.md @../CLAUDE.md",
        "docs/deeper.md": "told-deeper",
        "docs/quoted.md": "not-told",
        ".claude/rules/api/errors.md": "told-rule",
        ".claude/skills/deploy/SKILL.md": skill("told-skill", "project-body"),
        [`${config}/mine.md`]: "told-mine",
        [`${config}/CLAUDE.md`]: "@notes/git.md",
        [`${config}/notes/git.md`]: "told-note",
        [`${config}/skills/review/SKILL.md`]: skill("told-own-skill", "user-body"),
        [`${config}/skills/review/run.sh`]: "echo script-$((1 + 1))",
      };
      for (const [name, text] of Object.entries(files)) world.write(name, text);
      const system = (request) => request.system.map(({ text }) => text).join("\n");
      const open = (name) => (request) =>
        use("Read", { file_path: new RegExp(`Skill ${name}, in (.*)`).exec(system(request))[1] });
      await run([open("deploy"), open("review"), bash(`sh ${config}/skills/review/run.sh`)], { isolation });
      expect(system(model.lastRequest).match(/told-[\w-]+|not-told/g)).to.have.members(
        ["import", "deeper", "rule", "skill", "mine", "note", "own-skill"].map((name) => `told-${name}`),
      );
      expect(heard(model.lastRequest)).to.match(/project-body[^]*user-body[^]*script-2/);
      expect(existsSync(`${world.root}/hooked`)).to.equal(false);
    });

  it("imports no closed file", async () => {
    const closed = [".ssh/id", ".claude/.credentials.json", ".claude/projects/other/memory.md"];
    for (const name of closed) world.write(`${world.userHome}/${name}`, SECRET);
    world.write("denied.txt", SECRET);
    world.claudeSettings({ permissions: { deny: ["Read(./denied.txt)"] } }, world.project);
    world.sh(`mkdir -p .claude/skills/a; ln -s ~/.ssh/id link.md; ln -s ~/.ssh/id .claude/skills/a/SKILL.md`);
    world.write("CLAUDE.md", `told ${closed.map((name) => `@~/${name}`).join(" ")} @link.md @denied.txt`);
    await run([]);
    expect(JSON.stringify(model.lastRequest.system)).to.include("told @~").and.not.include(SECRET);
  });
});

suite("a sandboxed task in the user's own folder", () => {
  withWorld({ onDefaults: true, prepare: () => project({ "sub/c.txt": "c" }) });
  const listing = () => world.sh("find . -path ./.git/objects -prune -o ! -name '*.log' -print | sort");

  async function inMidCommand(options = {}) {
    const id = await agent.start(script(bash(WAIT), say("done")), options);
    await until(() => world.sh("find . -name here.log"));
    return id;
  }

  it("lets the user's git work while its command runs", async () => {
    world.sh(`git checkout -qb theirs; mkdir .vscode; echo {} > .vscode/settings.json; echo '#' > .gitmodules
      git add -A; git commit -qm theirs; git checkout -q main`);
    const id = await inMidCommand();
    world.sh(`git config a.b c; git config extensions.worktreeConfig true; git config --worktree d.e f
      echo 8 >> a.txt; git add -A; git commit -qm mine; git checkout -qb other --track main
      echo 9 >> a.txt; git stash -q; git stash pop -q; git pull -q --no-rebase --no-edit . theirs`);
    world.write("go.log", "");
    expect((await agent.wait(id)).status).to.equal("completed");
    expect(
      world.sh("git show --name-only --format= main; git status -s; git config d.e; ls -A .vscode"),
    ).to.equal("a.txt\n M a.txt\nf\nsettings.json");
  });

  it("gives `git add -A` no placeholder, even after `git clean`", async () => {
    const next = gate(bash(WAIT));
    const id = await agent.start(script(bash("true"), next, say("done")));
    await next.reached;
    world.sh("git clean -fdq");
    next.open();
    await until(() => existsSync(world.path("here.log")));
    expect(world.sh("git add -A; git status -s")).to.equal("");
    world.write("go.log", "");
    await agent.wait(id);
  });

  it("reads the user's repository, and says how to let it commit", async () => {
    const task = await run([bash("echo 8 >> a.txt; git diff --stat > seen.log; git commit -qam mine")]);
    expect([world.sh("git log --format=%s"), world.read("seen.log")].join()).to.match(/^start, a.txt/);
    expect(task.permission_denials[0].fix).to.include('isolation "worktree"');
  });

  const ENDINGS = {
    "its end": () => world.sh("touch go.log sub/go.log"),
    "a stop": (task_id) => agent.call("stop_task", { task_id }),
    "a killed CLI": async (id) => process.kill((await agent.status(id)).pid, "SIGKILL"),
    "a killed daemon": () => world.killDaemon(),
  };
  for (const [name, end] of Object.entries(ENDINGS))
    for (const working_directory of [".", "sub"])
      it(`leaves nothing behind in ${working_directory} after ${name}`, async () => {
        const before = listing();
        const id = await inMidCommand({ working_directory });
        await end(id);
        await agent.statusWhen(id, ({ status }) => status !== "running");
        await until(() => listing() === before, 10_000).catch(() => expect(listing()).to.equal(before));
      });

  it("leaves nothing behind in a linked worktree or its repository", async () => {
    world.sh("git worktree add -q linked");
    const before = listing();
    await run([bash("true")], { working_directory: "linked" });
    expect(listing()).to.equal(before);
  });

  it("works outside a repository", async () => {
    const folder = world.mkdir(`${world.root}/plain`);
    await run([bash("touch made ../beside")], { working_directory: folder, verify: "test -e made" });
    expect([readdirSync(folder), existsSync(`${world.root}/beside`)]).to.eql([["made"], false]);
  });
});

suite("init and doctor, on the sandbox", () => {
  withWorld({ onDefaults: true, connect: false, prepare: () => project() });
  afterEach(closeServers);

  async function tried(defaults) {
    await trusted({ isolation: "worktree", ...defaults });
    return (await world.cli(["doctor", "--trial"])).stdout;
  }

  it("offer only the host and the folder that the project needs, which then work", async () => {
    const [needed, idle] = [await listen(0, "127.0.0.1"), await listen(0, "127.0.0.1")].map(
      (server) => `127.0.0.1:${server.address().port}`,
    );
    const defaults = {
      setup: `curl -s --noproxy '' ${idle}; curl -sf --noproxy '' ${needed}`,
      verify: `node -e 'fs.mkdirSync(os.homedir() + "/.tool/state", { recursive: true }); fs.writeFileSync(os.homedir() + "/.tool/state/a", "")'`,
    };
    const sandbox = JSON.parse(/Add "sandbox": (\{.*\})/.exec(await tried(defaults))[1]);
    expect(sandbox).to.eql({ extra_domains: [needed], writable: ["~/.tool/state"] });
    world.write(FILE, JSON.stringify({ defaults: { isolation: "worktree", ...defaults }, sandbox }));
    await trust();
    expect((await world.cli(["doctor", "--trial"])).stdout).to.match(/verify +passed/);
  });

  it("give an empty home to a check that writes in the user's, and open nothing", async () => {
    const test = `node -e 'fs.mkdtempSync(os.homedir() + "/.wrap-")' && echo '1 passing'`;
    const mended = ['export HOME="$(mktemp -d)" && make test'];
    world.write("Makefile", `test:\n\t${test}\n`);
    const { code, stdout } = await world.cli(["init", "--yes"]);
    expect([code, JSON.parse(world.read(FILE))], stdout).to.eql([
      0,
      { defaults: { isolation: "worktree", verify: mended, prove: true } },
    ]);
    expect(await tried({ verify: "make test" })).to.include(`Set verify to ${JSON.stringify(mended)}`);
    expect(readdirSync(world.userHome).join()).not.to.include(".wrap-");
  });

  it("offer sockets to a program that does not say what it lacks", async () => {
    const verify = `NODE_OPTIONS= node -e 'net.createServer().listen("s", process.exit)' 2>/dev/null`;
    expect(await tried({ verify })).to.include('"sandbox": {"sockets":true}');
  });

  it('offer permission "full" last, and never run outside under a ceiling', async () => {
    const verify = `touch ${world.userHome}/outside`;
    world.configure({ max_permission: "sandboxed" });
    expect(await tried({ verify })).not.to.include("passes outside");
    expect(existsSync(`${world.userHome}/outside`)).to.equal(false);
    world.configure({});
    expect(await tried({ verify })).to.match(/passes outside.*\n.*"permission": "full"/);
  });

  it("do not blame the sandbox for a check that fails anywhere", async () =>
    expect(await tried({ verify: "false" }))
      .to.include("red on your files")
      .and.not.match(/fail +sandbox/));

  it("name the hooks and MCP servers that are left out", async () => {
    world.claudeSettings({ hooks: { Stop: [{ hooks: [{ type: "command", command: SECRET }] }] } });
    world.write(`${world.userHome}/.claude.json`, '{"mcpServers":{"tickets":{"command":"true"}}}');
    world.write(".mcp.json", '{"mcpServers":{"database":{"command":"true"}}}');
    for (const command of ["init", "doctor"])
      expect((await world.cli([command])).stdout)
        .to.match(/hooks: Stop in .*settings.json\n +MCP servers: tickets, database/)
        .and.not.include(SECRET);
  });

  it("say what happens where the sandbox cannot start", async () => {
    world.write(`${world.root}/bin/bwrap`, "#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1", 0o755);
    const env = { PATH: `${world.root}/bin:${world.env.PATH}` };
    for (const command of [["init", "--yes"], ["doctor"]])
      expect((await world.cli(command, { env })).stdout).to.match(
        /warn +sandbox .*No permissions.*tasks ask.*plans are refused\n.*apt install.*"permission": "full"/,
      );
    expect(world.read(FILE)).not.to.match(/permission|api_retries/);
  });
});
