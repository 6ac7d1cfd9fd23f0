import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { withWorld, world } from "../support/each.js";
import { installTarball, packTarball } from "../support/package.js";
import { cachedPackage, CHECKOUT, product, scratchFolder } from "../support/programs.js";

describe("the package, outside the checkout", function () {
  this.timeout(900_000);
  withWorld({ connect: false });

  async function works(command) {
    expect((await world.launch(command, ["run", "hello"]).done).stdout).to.equal("done\n");
    const page = world.launch(command, ["dashboard", "--no-open"]);
    await new Promise((resolve) => page.child.stdout.once("data", resolve).once("end", resolve));
    expect((await fetch(`${page.stdout.trim()}dashboard/page/app.js`)).status).to.equal(200);
    expect((await world.launch(command, ["install", "--project"]).done).code).to.equal(0);
    expect((await world.launch(command, ["doctor"]).done).stdout).to.match(/ok +sandbox|older than/);
  }

  it("works from npm pack, and install does not point into npx's cache", async () => {
    const cache = join(scratchFolder("cache"), "_npx", "0123abcd");
    installTarball(packTarball(), cache);
    await works(join(cache, "node_modules", ".bin", "claude-orchestrator"));
    await world.cli(["daemon", "stop"]);
    rmSync(cache, { recursive: true });
    const { command, args } = JSON.parse(world.read(".cursor/mcp.json")).mcpServers["claude-orchestrator"];
    expect((await world.launch(command, [...args, "--version"]).done).stdout).to.equal(
      `${product().version}\n`,
    );
  });

  // The first comes with Node 20.
  for (const release of ["10.8.2", "11.19.1"])
    it(`works from npm ${release} install -g with a git URL, and brings no Claude CLI`, async () => {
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
      const cli = join(cachedPackage(`npm@${release}`), "npm", "bin", "npm-cli.js");
      const env = Object.fromEntries(
        Object.entries(process.env).filter(([name]) => !name.startsWith("npm_")),
      );
      execFileSync(process.execPath, [cli, "install", "-g", "--loglevel=error", `git+file://${repository}`], {
        cwd: prefix,
        env: { ...env, npm_config_prefix: prefix },
        stdio: ["ignore", "ignore", 2],
      });
      await works(join(prefix, "bin", "claude-orchestrator"));
      expect(readFileSync(join(CHECKOUT, "package-lock.json"), "utf8")).not.to.include(
        "@anthropic-ai/claude",
      );
    });
});
