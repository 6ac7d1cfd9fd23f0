import { tmpdir } from "node:os";
import { join } from "node:path";
import { cargoBin, goBin, jsRunnerModules, pytestBin } from "../../support/runners.js";

// Small projects, and the shell commands by which a scripted subagent edits them.
// Each has `total` and `discount`, with three tests, or in Go and Rust the second alone. In a red one `discount` is wrong, and one test says so.

const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;
export const put = (path, text) => `mkdir -p "$(dirname ${path})"; printf %s ${quoted(text)} > ${path}`;
export const append = (path, text) => `printf %s ${quoted(text)} >> ${path}`;
export const sed = (expression, ...paths) => `sed -i ${quoted(expression)} ${paths.join(" ")}`;

export const manifest = (test, more = {}) =>
  `${JSON.stringify({ name: "shop", type: "module", scripts: { test }, ...more }, null, 2)}\n`;

/** The same project with other files, or another `verify`, `setup`, `prepare` or `env`. */
export const vary = (project, { files, ...rest }) => ({
  ...project,
  ...rest,
  files: { ...project.files, ...files },
});

export const red = (project) =>
  vary(project, {
    files: { [project.code]: project.files[project.code].replace("percent / 100", "percent / 10") },
  });

export const fix = ({ code }) => sed("s|percent / 10\\b|percent / 100|", code);

const CART_JS = `export function total(prices) {
  return prices.reduce((sum, price) => sum + price, 0);
}

export function discount(price, percent) {
  return price - price * (percent / 100);
}
`;

export const jsTests = (head, from = "../src/cart.js") => `${head}import assert from "node:assert/strict";
import { discount, total } from "${from}";

it("adds prices", () => {
  assert.equal(total([1, 2]), 3);
});

it("adds nothing", () => {
  assert.equal(total([]), 0);
});

it("takes a tenth off", () => {
  assert.equal(discount(200, 10), 180);
});
`;

export const NODE_TEST = 'import { it } from "node:test";\n';

export const node = {
  code: "src/cart.js",
  tests: "test/cart.test.js",
  verify: "npm test",
  files: {
    ".gitignore": "node_modules\n",
    "README.md": "# Shop\n",
    "package.json": manifest("node --test"),
    "src/cart.js": CART_JS,
    "test/cart.test.js": jsTests(NODE_TEST),
  },
};

export const mocha = vary(node, { files: { "package.json": manifest("mocha"), [node.tests]: jsTests("") } });

/** A workspace whose tests reach `cart` through node_modules, which the worktree borrows from the user. */
export const linkedWorkspace = {
  code: "packages/cart/index.js",
  tests: node.tests,
  verify: "node --test",
  prepare: "mkdir node_modules; ln -s ../packages/cart node_modules/cart",
  setup: 'ln -s "$USER_PROJECT/node_modules" node_modules',
  files: {
    ".gitignore": "node_modules\n",
    "README.md": "# Shop\n",
    "package.json": manifest("node --test", { workspaces: ["packages/*"] }),
    "packages/cart/package.json": '{ "name": "cart", "type": "module", "main": "index.js" }\n',
    "packages/cart/index.js": CART_JS,
    [node.tests]: jsTests(NODE_TEST, "cart"),
  },
};

const CART_PY = `def total(prices):
    return sum(prices)


def discount(price, percent):
    return price - price * (percent / 100)
`;

const PYTHON_FILES = {
  ".gitignore": "__pycache__\n.pytest_cache\n.venv\n*.egg-info\n",
  "README.md": "# Shop\n",
  "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\ndependencies = []\n',
  "tests/test_cart.py": `from shop.cart import discount, total


def test_adds_prices():
    assert total([1, 2]) == 3


def test_adds_nothing():
    assert total([]) == 0


def test_takes_a_tenth_off():
    assert discount(200, 10) == 180
`,
};

export const python = {
  code: "shop/cart.py",
  tests: "tests/test_cart.py",
  verify: "python3 -m pytest",
  files: { ...PYTHON_FILES, "shop/__init__.py": "", "shop/cart.py": CART_PY },
};

const VIRTUALENV = "python3 -m venv --system-site-packages --without-pip .venv";
export const INSTALL_EDITABLE = `${VIRTUALENV}; .venv/bin/python -m pip install -q --no-index --no-build-isolation --no-deps -e .`;
/** What an editable install of a folder leaves, without the wait for pip. */
export const pathFile = (folder) =>
  `${VIRTUALENV}; echo "$PWD/${folder}" > "$(echo .venv/lib/python*/site-packages)/shop.pth"`;

export const activated = (project, path) => ({
  VIRTUAL_ENV: `${project}/.venv`,
  PATH: `${project}/.venv/bin:${path}`,
});

/** With its code in src/, Python finds it only where it is installed. */
export const installedPython = {
  ...python,
  code: "src/shop/cart.py",
  files: { ...PYTHON_FILES, "src/shop/__init__.py": "", "src/shop/cart.py": CART_PY },
};

/** A new function `tax`, and a test of it. */
export const TAX = {
  js: "\nexport function tax(price) {\n  return price / 5;\n}\n",
  jsTest: '\nit("taxes a fifth", () => {\n  assert.equal(tax(10), 2);\n});\n',
  py: "\n\ndef tax(price):\n    return price / 5\n",
  pyTest: "\n\ndef test_tax():\n    assert tax(10) == 2\n",
};

export const taxTestFile = (head, from = "../src/cart.js") =>
  `${head}import assert from "node:assert/strict";\nimport { tax } from "${from}";\n${TAX.jsTest}`;

/** Its tests are run from a build, which never removes a file. */
export const built = vary(node, {
  files: {
    ".gitignore": "dist\n",
    "package.json": manifest("mkdir -p dist; cp -r src test dist; node --test dist/test"),
  },
});

/** Its tests import a build that only `setup` makes. */
export const builtBySetup = vary(node, {
  setup: "mkdir dist; cp src/* dist",
  files: { ".gitignore": "dist\n", [node.tests]: jsTests(NODE_TEST, "../dist/cart.js") },
});

const onPath =
  (folder, more = {}) =>
  (_, path) => ({ PATH: `${folder()}:${path}`, ...more });

const withJsRunner = (script, head, more = {}) => ({
  ...vary(node, { files: { "package.json": manifest(script), [node.tests]: jsTests(head) } }),
  env: onPath(() => `${jsRunnerModules()}/.bin`, more),
});
export const jest = withJsRunner("jest", "", { NODE_OPTIONS: "--experimental-vm-modules" });
export const vitest = withJsRunner("vitest run --globals", "");

export const pytest9 = { ...python, verify: "python -m pytest", env: onPath(pytestBin) };

export const go = {
  code: "cart.go",
  tests: "cart_test.go",
  verify: "go test -v ./...",
  // The standard library takes long to compile, so all cases share it.
  env: onPath(goBin, {
    GOCACHE: join(tmpdir(), "claude-orchestrator-tests-go"),
    GOTOOLCHAIN: "local",
    CGO_ENABLED: "0",
  }),
  files: {
    "README.md": "# Shop\n",
    "go.mod": "module shop\n\ngo 1.21\n",
    "cart.go":
      "package shop\n\nfunc Discount(price, percent float64) float64 {\n\treturn price - price*(percent / 100)\n}\n",
    "cart_test.go": `package shop

import "testing"

func TestTakesNothingOff(t *testing.T) {
\tif Discount(200, 0) != 200 {
\t\tt.Fatal("wrong")
\t}
}

func TestTakesATenthOff(t *testing.T) {
\tif Discount(200, 10) != 180 {
\t\tt.Fatal("wrong")
\t}
}
`,
  },
};

/** Its tests are inside its code. */
export const rust = {
  code: "src/lib.rs",
  tests: "src/lib.rs",
  verify: "cargo test --offline --no-fail-fast",
  env: onPath(cargoBin),
  files: {
    ".gitignore": "target\nCargo.lock\n",
    "README.md": "# Shop\n",
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": `pub fn discount(price: f64, percent: f64) -> f64 {
    price - price * (percent / 100 as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_nothing_off() {
        assert_eq!(discount(200.0, 0.0), 200.0);
    }

    #[test]
    fn takes_a_tenth_off() {
        assert_eq!(discount(200.0, 10.0), 180.0);
    }
}
`,
  },
};
