import { lstatSync, readFileSync, statSync } from "node:fs";
import { expect } from "chai";
import { parse } from "jsonc-parser";
import { Agent } from "../support/agent.js";
import { model, withWorld, world } from "../support/each.js";
import { product } from "../support/programs.js";

const file = () => `${world.userHome}/.cursor/mcp.json`;
const serversIn = (text) => parse(text.replace(/^\uFEFF/, "")).mcpServers;

describe("install", () => {
  withWorld({ connect: false });

  it("writes an entry that works under an editor's short PATH", async () => {
    const PATH = `${world.env.CLAUDE_ORCHESTRATOR_CLAUDE.replace(/\/claude$/, "")}:${world.env.PATH}`;
    await world.cli(["install"], { env: { CLAUDE_ORCHESTRATOR_CLAUDE: undefined, PATH } });
    const { command, args, env } = serversIn(world.read(file()))["claude-orchestrator"];
    const [uid, gid] = [world.user.uid, world.user.gid];
    const launch = uid
      ? {
          command: "/usr/bin/setpriv",
          args: [`--reuid=${uid}`, `--regid=${gid}`, "--clear-groups", command, ...args],
        }
      : { command, args };
    const editor = await Agent.connect({
      ...launch,
      cwd: world.project,
      env: { ...world.environment({ CLAUDE_ORCHESTRATOR_CLAUDE: undefined, PATH: "/nowhere" }), ...env },
    });
    world.agents.push(editor);
    expect((await editor.run("hello")).status).to.equal("completed");
  });

  for (const [what, text] of Object.entries({
    "comments, tabs, CRLF and a BOM":
      '\uFEFF// mine\r\n{\r\n\t"mcpServers": { // the list\r\n\t\t"other": {"command": "x",   "args": []}, // keep\r\n\t},\r\n}\r\n',
    "one line": '{"mcpServers":{"other":{"command":"x"}}}',
    "no servers yet": '{\n  "mcpServers": {}\n}\n',
    "only a comment among the servers": '{\n  "mcpServers": {\n    // none\n  }\n}\n',
  }))
    it(`keeps a file with ${what}, changes nothing twice, and uninstall undoes it`, async () => {
      world.write(file(), text, 0o600);
      await world.cli(["install"]);
      const installed = world.read(file());
      expect(serversIn(installed)).to.deep.include(serversIn(text)).and.have.property("claude-orchestrator");
      expect((await world.cli(["install"])).stdout).to.include("already");
      expect(world.read(file())).to.equal(installed);
      await world.cli(["uninstall"]);
      expect([world.read(file()), statSync(file()).mode & 0o777]).to.eql([text, 0o600]);
    });

  it("takes an empty file, one without servers, and a link", async () => {
    for (const text of ["", "// later\n", '{"theme": "dark"}']) {
      const real = world.write(`${world.root}/dotfiles/mcp.json`, text);
      world.sh(`mkdir -p ~/.cursor; ln -sf ${real} ${file()}`);
      await world.cli(["install"]);
      expect(serversIn(world.read(real))).to.have.keys("claude-orchestrator");
      expect(world.read(real)).to.include(text.replace(/[{}]/g, ""));
      expect(lstatSync(file()).isSymbolicLink()).to.equal(true);
    }
  });

  it("repairs its own entry without losing the user's settings in it, and removes it from last place", async () => {
    world.write(
      file(),
      '{"mcpServers": {"other": {}, "claude-orchestrator": {"command": "/gone", "env": {"CLAUDE_ORCHESTRATOR_MAX_PERMISSION": "ask"}}}}',
    );
    await world.cli(["install"]);
    const entry = JSON.parse(world.read(file())).mcpServers["claude-orchestrator"];
    expect([entry.args, entry.env.CLAUDE_ORCHESTRATOR_MAX_PERMISSION]).to.eql([[world.entry], "ask"]);
    await world.cli(["uninstall"]);
    expect(JSON.parse(world.read(file()))).to.eql({ mcpServers: { other: {} } });
  });

  it("leaves a file that it cannot read, and names line and cause", async () => {
    const text = '{\n  "mcpServers": {\n    "a": {} "b": {}\n  }\n}';
    world.write(file(), text);
    for (const command of ["install", "uninstall"])
      expect((await world.cli([command])).stderr)
        .to.include("line 3")
        .and.include("comma expected");
    expect(world.read(file())).to.equal(text);
  });

  it("--project brings the rule, which is kept once edited; --print writes nothing", async () => {
    expect(
      JSON.parse((await world.cli(["install", "--print"])).stdout).mcpServers["claude-orchestrator"].args,
    ).to.eql([world.entry]);
    const rule = ".cursor/rules/claude-orchestrator.mdc";
    await world.cli(["install", "--project"]);
    expect([world.read(rule), world.read(file())]).to.eql([
      readFileSync(`${product().root}/${rule}`, "utf8"),
      undefined,
    ]);
    await world.cli(["uninstall", "--project"]);
    expect([world.read(rule), serversIn(world.read(".cursor/mcp.json"))]).to.eql([undefined, {}]);
    world.write(rule, "my own words");
    for (const command of ["install", "uninstall"]) await world.cli([command, "--project"]);
    expect(world.read(rule)).to.equal("my own words");
  });
});

describe("doctor", () => {
  withWorld({ connect: false });
  const examine = async (env) => {
    const { code, stdout } = await world.cli(["doctor", "--json"], { env });
    const faults = JSON.parse(stdout).checks.filter(
      ({ level, finding }) => level !== "ok" && !/less exact|is older than/.test(finding),
    );
    for (const { fix } of faults) expect(fix).to.have.length.above(10);
    return { code, faults: Object.fromEntries(faults.map(({ name, finding }) => [name, finding])) };
  };

  it("finds nothing wrong with a good set-up, asks nothing of a model, and leaves no daemon", async () => {
    await world.cli(["install"]);
    const login = { claudeAiOauth: { accessToken: "scripted", expiresAt: 4e12, scopes: ["user:inference"] } };
    world.write(`${world.userHome}/.claude/.credentials.json`, JSON.stringify(login));
    const env = { ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: undefined };
    expect(await examine(env)).to.eql({ code: 0, faults: {} });
    expect([model.served, await world.daemon()]).to.eql([0, { running: false }]);
  });

  it("names each fault with its fix", async () => {
    world.claudeSettings({ disableAllHooks: true });
    world.configure({ max_concurrent: 0 });
    world.write(`${world.home}/tasks`, "");
    world.write(file(), JSON.stringify({ mcpServers: { "claude-orchestrator": { command: "/gone/node" } } }));
    const { code, faults } = await examine({ ANTHROPIC_API_KEY: undefined, PATH: "/nowhere" });
    expect(code).to.equal(1);
    expect(faults).to.have.keys("login", "hooks", "git", "daemon", "settings", "cursor", "editor");
    expect((await examine({ CLAUDE_CODE_OAUTH_TOKEN: "token" })).faults.billing).to.include(
      "in place of your subscription",
    );
    expect((await examine({ CLAUDE_ORCHESTRATOR_CLAUDE: "/gone" })).faults.claude).to.include("/gone");
  });
});
