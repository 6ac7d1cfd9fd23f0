import { posix } from "node:path";
import { calledInCi, type Found, type Part, present, textOf } from "./found.js";

const CHECKERS = ["ruff", "mypy", "pyright", "flake8", "pylint", "black", "isort"];
const CALL = new RegExp(
  `^(?:(?:uv|poetry|hatch|pdm|pipenv|pixi) run (?:-\\S+ )*|uvx )?(?:python3? -m )?(${CHECKERS.join("|")}|pytest|unittest)((?: .*)?)$`,
);
// CI often installs the coverage plugin by itself, and coverage decides no test.
const COVERAGE = / --cov(-branch|-append|\S*=\S+|\S*( [^-\s]\S*)?)/g;

// Poetry would install into an activated environment, or into one under the user's home.
const POETRY =
  "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true poetry";

export function python(found: Found): Part | undefined {
  const manifests = found.files.filter((path) =>
    /^(pyproject\.toml|setup\.(py|cfg)|(uv|poetry)\.lock|([\w-]*requirements[\w-]*)\.txt|requirements\/(base|dev|tests?)\.txt)$/.test(
      path,
    ),
  );
  if (manifests.length === 0) return undefined;
  const tests = found.files.filter((path) => /^(test_.*|.*_test|tests?)\.py$/.test(posix.basename(path)));
  const namesPytest = manifests.some((path) => /\bpytest\b/.test(textOf(found, path)));
  const isUnittest =
    !namesPytest &&
    tests.length > 0 &&
    tests.slice(0, 50).every((path) => /\bunittest\b/.test(textOf(found, path)));
  const folder = ["tests", "test"].find(
    (name) =>
      tests.some((path) => path.startsWith(`${name}/`)) && !found.files.includes(`${name}/__init__.py`),
  );
  const runner = isUnittest
    ? `python -m unittest discover${folder ? ` -s ${folder}` : ""}`
    : "python -m pytest";
  const hasTests = tests.length > 0 || namesPytest;
  const project = textOf(found, "pyproject.toml");
  const extra = /^\[project\.optional-dependencies\]\s*\n(?:(?!\[).*\n)*?(tests?|testing|dev)\s*=/m.exec(
    project.replaceAll("\r", ""),
  )?.[1];
  const inputs = [
    ...present(found, ["pyproject.toml", ".python-version"]),
    ...manifests.filter((path) => path !== "pyproject.toml"),
  ];
  const isUv = manifests.includes("uv.lock");
  const launcherOf = (tool: string, below: string): string => {
    if (!isUv) return `${posix.relative(`/${below}`, "/.venv/bin")}/`;
    const declared = new RegExp(`(?<!tool\\.)\\b${tool}\\b`);
    const isInstalled = tool === "unittest" || manifests.some((path) => declared.test(textOf(found, path)));
    return `uv run --no-sync ${isInstalled ? "" : `--with ${tool} `}`;
  };
  const common: Omit<Part, "kind"> = {
    inputs,
    test: hasTests ? runner : undefined,
    standIns: calledInCi(found, { "ruff check .": /ruff check|ruff-action/, "mypy .": /^(\S+ run )?mypy/m }),
    hasMembers: hasTests,
    prefix: isUv ? "uv run --no-sync " : 'PATH="$PWD/.venv/bin:$PATH" ',
    read(command, below) {
      const [, tool, rest = ""] = CALL.exec(command) ?? [];
      if (!tool) return undefined;
      const program = tool.endsWith("test") ? `python -m ${tool}` : tool;
      const name = tool === "ruff" ? `ruff ${rest.includes(" format") ? "format" : "check"}` : tool;
      return { command: `${launcherOf(tool, below)}${program}${rest.replace(COVERAGE, "")}`, name };
    },
  };
  if (isUv) return { ...common, kind: "uv", setup: `uv sync --locked${extra ? ` --extra ${extra}` : ""}` };
  if (manifests.includes("poetry.lock") || /^\[tool\.poetry[.\]]/m.test(project))
    return { ...common, kind: "Poetry", setup: `${POETRY} install -n${extra ? ` --extras ${extra}` : ""}` };
  const isPackage = manifests.includes("setup.py") || /^\[(project|build-system)\]/m.test(project);
  const packages = [
    ...manifests.filter((path) => path.endsWith(".txt") && !/doc/.test(path)).map((path) => `-r ${path}`),
    ...(isPackage ? [extra ? `-e '.[${extra}]'` : "-e ."] : []),
    ...(hasTests && !isUnittest ? ["pytest"] : []),
    ...CHECKERS.filter((tool) => new RegExp(`\\b${tool}\\b`).test(found.ci ?? "")),
  ];
  const install = packages.length > 0 ? ` && .venv/bin/python -m pip install ${packages.join(" ")}` : "";
  return {
    ...common,
    kind: "pip",
    setup: `python3 -m venv .venv && echo '*' > .venv/.gitignore${install}`,
  };
}
