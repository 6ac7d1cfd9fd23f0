import { expect } from "chai";
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { withWorld, world } from "../support/each.js";
import { installTarball, npm, packTarball } from "../support/package.js";
import { CHECKOUT, product, scratchFolder } from "../support/programs.js";

describe("the package, outside the checkout", function () {
  this.timeout(900_000);
  withWorld({ connect: false });

  async function works(prefix) {
    const command = join(prefix, "node_modules", ".bin", "claude-orchestrator");
    expect((await world.launch(command, ["run", "hello"]).done).stdout).to.equal("done\n");
    const page = world.launch(command, ["dashboard", "--no-open"]);
    await new Promise((resolve) => page.child.stdout.once("data", resolve).once("end", resolve));
    expect((await fetch(`${page.stdout.trim()}dashboard/page/app.js`)).status).to.equal(200);
    expect((await world.launch(command, ["install", "--project"]).done).code).to.equal(0);
    expect(existsSync(join(prefix, "node_modules", "@anthropic-ai"))).to.equal(false);
  }

  it("works from npm pack, and install does not point into npx's cache", async () => {
    const cache = join(scratchFolder("cache"), "_npx", "0123abcd");
    installTarball(packTarball(), cache);
    await works(cache);
    await world.cli(["daemon", "stop"]);
    rmSync(cache, { recursive: true });
    const { command, args } = JSON.parse(world.read(".cursor/mcp.json")).mcpServers["claude-orchestrator"];
    expect((await world.launch(command, [...args, "--version"]).done).stdout).to.equal(
      `${product().version}\n`,
    );
  });

  it("works from a git URL, whose dev dependencies hold no Claude CLI", async () => {
    const [repository, prefix] = [join(scratchFolder("source"), "repository"), scratchFolder("prefix")];
    mkdirSync(repository);
    cpSync(CHECKOUT, repository, {
      recursive: true,
      filter: (path) => !/^(node_modules|dist|\.git)$/.test(path.slice(CHECKOUT.length)),
    });
    execFileSync(
      "sh",
      [
        "-c",
        "git init -q && git add -A && git -c user.name=test -c user.email=test@localhost commit -qm all",
      ],
      { cwd: repository },
    );
    npm(["install", "--prefix", prefix, `git+file://${repository}`]);
    await works(prefix);
    expect(readFileSync(join(CHECKOUT, "package-lock.json"), "utf8")).not.to.include("@anthropic-ai/");
  });
});
