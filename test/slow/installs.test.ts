import { expect } from "chai";
import { agent, withWorld, world } from "../support/each.js";
import { completed, discard, filesIn, running, warningsIn } from "../support/isolated.js";
import { cachedPackage } from "../support/programs.js";
import { note, noted } from "../support/project-file.js";
import { needPython } from "../support/python.js";

// Real installs that need no registry: each dependency is a file in the project or a wheel made here.

const PNPM = "pnpm@10.18.3";

/** Packs the system's setuptools and wheel, which pip wants for building a package. */
const PACK_BUILD_TOOLS = `
import pathlib, shutil, subprocess, sys, tempfile
from importlib.metadata import distribution
for name, modules in {"setuptools": ["setuptools", "pkg_resources", "_distutils_hack"], "wheel": ["wheel"]}.items():
    found, folder = distribution(name), pathlib.Path(tempfile.mkdtemp())
    for module in filter(lambda module: found.locate_file(module).exists(), modules):
        shutil.copytree(found.locate_file(module), folder / module, ignore=shutil.ignore_patterns("__pycache__"))
    info = folder / f"{name}-{found.version}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\\nName: {name}\\nVersion: {found.version}\\n")
    (info / "WHEEL").write_text("Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
    (info / "entry_points.txt").write_text(found.read_text("entry_points.txt"))
    subprocess.run([sys.executable, "-m", "wheel", "pack", folder], check=True)
`;

const manifest = (name, more = {}) => JSON.stringify({ name, version: "1.0.0", ...more });

function workspace(link, root, more = {}) {
  world.write(`${world.root}/package/package.json`, manifest("dep"));
  world.write(`${world.root}/package/index.js`, "module.exports = 1;\n");
  world.sh(`mkdir vendor; tar czf vendor/dep.tgz -C ${world.root} package`);
  return {
    ".gitignore": "node_modules\n",
    "package.json": manifest("root", {
      private: true,
      dependencies: { dep: "file:vendor/dep.tgz" },
      ...root,
    }),
    "packages/lib/package.json": manifest("lib"),
    "packages/lib/index.js": "exports.value = 1;\n",
    "packages/app/package.json": manifest("app", {
      dependencies: { lib: link },
      scripts: { test: "node --test" },
    }),
    "packages/app/test/app.test.js": `require("node:test")("value", () => require("node:assert").equal(require("lib").value, 1));\n`,
    ...more,
  };
}

const NODE = {
  installed: "node_modules",
  locate: `$(cd packages/app; node -p 'require.resolve("lib")')`,
  source: "packages/lib/index.js",
  test: "packages/app/test/app.test.js",
  addition: "exports.other = 1;",
  newTest: "packages/app/test/other.test.js",
  dependency: "node_modules/dep/index.js",
};

/** Runs init, then tasks in turn that each add to the library, with a test that passes only on their own copy. */
async function tryOut({ installed, locate, source, addition, test, newTest, dependency }) {
  const users = filesIn(world.path(installed));
  const { code, stdout, stderr } = await world.cli(["init", "--yes"]);
  expect(code, stdout + stderr).to.equal(0);
  expect(stdout).to.include(": 1 test");

  const change = async (more = "true", editsInstall = false) => {
    const edit = `echo '${addition}' >> ${source}; sed 's/\\.value/.other/; s/VALUE/OTHER/' ${test} > ${newTest}`;
    const command = `${note("folders")}; ${note("found", locate)}; ${edit}; ${more}`;
    const task = completed(await agent.run(running(command)));
    expect([task.verification.passed, task.files_changed.toSorted()]).to.eql([
      true,
      [source, newTest].sort(),
    ]);
    expect(task.verification.proof).to.equal("proved");
    expect(warningsIn(task)).not.to.match(/own copy|left out/);
    expect(warningsIn(task).includes("setup"), warningsIn(task)).to.equal(editsInstall);
    expect(noted("found").at(-1)).to.equal(`${noted("folders").at(-1)}/${source}`);
    const isReused = (await agent.logs(task.task_id)).join("\n").includes("reused a prepared");
    await discard(task);
    return isReused;
  };
  await change();
  expect(await change(`echo >> ${dependency}`, true), "reused").to.equal(true);
  expect(await change(`cmp ${dependency} ${world.path(dependency)}`), "reused").to.equal(false);
  expect(filesIn(world.path(installed))).to.equal(users);
}

describe("init and reuse, on a real install", function () {
  this.timeout(300_000);
  let pnpm;
  before(() => {
    pnpm = `${cachedPackage(PNPM)}/.bin`;
    needPython();
  });
  withWorld({
    standIn: true,
    ownDaemon: true,
    prepare() {
      world.env.PATH = `${pnpm}:${world.env.PATH}`;
      Object.assign(world.env, { npm_config_offline: "true", npm_config_update_notifier: "false" });
      Object.assign(world.env, { npm_config_audit: "false", PIP_NO_INDEX: "1" });
      world.env.PIP_FIND_LINKS = `${world.root}/wheels`;
    },
  });

  function commitInstalled(files, install) {
    for (const [name, text] of Object.entries(files)) world.write(name, text);
    world.sh(install);
    world.repo({});
  }

  it("of an npm workspace", async () => {
    commitInstalled(workspace("*", { workspaces: ["packages/*"] }), "npm install");
    await tryOut(NODE);
  });

  it("of a pnpm workspace", async () => {
    const packages = { "pnpm-workspace.yaml": "packages:\n  - packages/*\n" };
    commitInstalled(workspace("workspace:*", {}, packages), "pnpm install");
    await tryOut(NODE);
  });

  it("of a virtualenv with an editable install", async () => {
    world.sh(
      `python3 ${world.write(`${world.root}/pack.py`, PACK_BUILD_TOOLS)}`,
      world.mkdir(world.env.PIP_FIND_LINKS),
    );
    commitInstalled(
      {
        ".gitignore": ".venv\n__pycache__\n*.egg-info\n",
        "pyproject.toml": `[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n[project]\nname = "lib"\nversion = "1.0"\n`,
        "src/lib/__init__.py": "VALUE = 1\n",
        "tests/test_lib.py":
          "import unittest, lib\nclass Lib(unittest.TestCase):\n    def test_value(self):\n        self.assertEqual(lib.VALUE, 1)\n",
      },
      "python3 -m venv .venv; .venv/bin/pip install -e .",
    );
    await tryOut({
      installed: ".venv",
      locate: "$(.venv/bin/python -Bc 'import lib; print(lib.__file__)')",
      source: "src/lib/__init__.py",
      test: "tests/test_lib.py",
      addition: "OTHER = 1",
      newTest: "tests/test_other.py",
      dependency: world.sh("echo .venv/lib/*/site-packages/pip/__init__.py"),
    });
  });
});
