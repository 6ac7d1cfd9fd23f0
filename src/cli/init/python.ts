import { posix } from "node:path";
import { type Found, type Part, present, textOf } from "./found.js";

export function python(found: Found): Part | undefined {
  const manifests = found.files.filter((path) =>
    /^(pyproject\.toml|setup\.(py|cfg)|uv\.lock|([\w-]*requirements[\w-]*)\.txt|requirements\/(base|dev|tests?)\.txt)$/.test(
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
  if (manifests.includes("uv.lock"))
    return {
      kind: "uv",
      setup: `uv sync --locked${extra ? ` --extra ${extra}` : ""}`,
      verify: hasTests
        ? `uv run --no-sync ${isUnittest || namesPytest ? "" : "--with pytest "}${runner}`
        : undefined,
      inputs,
    };
  const isPackage = manifests.includes("setup.py") || /^\[(project|build-system)\]/m.test(project);
  const packages = [
    ...manifests.filter((path) => path.endsWith(".txt") && !/doc/.test(path)).map((path) => `-r ${path}`),
    ...(isPackage ? [extra ? `-e '.[${extra}]'` : "-e ."] : []),
    ...(hasTests && !isUnittest ? ["pytest"] : []),
  ];
  const install = packages.length > 0 ? ` && .venv/bin/python -m pip install ${packages.join(" ")}` : "";
  return {
    kind: "pip",
    setup: `python3 -m venv .venv && echo '*' > .venv/.gitignore${install}`,
    verify: hasTests ? `.venv/bin/${runner}` : undefined,
    inputs,
  };
}
