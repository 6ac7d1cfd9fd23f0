import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import ts from "typescript-eslint";
import { noImportCircle } from "./test/tools/no-import-circle.mjs";

// The folders of src/, top down. A folder may import only those on later rows.
const LAYERS = [
  ["cli"],
  ["dashboard", "hook"],
  ["client"],
  ["relay", "daemon"],
  ["mcp"],
  ["operations"],
  ["scheduler"],
  ["pipeline"],
  ["claude", "workspace", "settings"],
  ["store", "sandbox"],
  ["git"],
  ["process"],
  ["wire"],
  ["task"],
];

const folders = (names, message = "Imports point down the layers; see docs/architecture.md.") => ({
  regex: `^(\\.\\./)+(${names.join("|")})/`,
  message,
});
const typesOnly = (names) => ({ ...folders(names, "Take this through a port."), allowTypeImports: true });
const PORTS = ["claude", "workspace", "settings", "store", "sandbox", "git", "process"];
const NO_IO = { regex: "^node:(fs|child_process|net|http)", message: "This layer does no I/O of its own." };
const BUILT_INS_ONLY = {
  regex: "^(?!node:|\\./(dial|link|start-daemon)|\\.\\./wire/(framing|greeting|home|pipe)|\\./pipe)",
  message: "The relay starts as fast as Node only if it loads nothing else.",
};
const MORE = {
  mcp: [NO_IO, typesOnly(["operations"]), folders(["scheduler", "pipeline", ...PORTS], "Ask an operation.")],
  scheduler: [NO_IO, typesOnly(PORTS)],
  pipeline: [NO_IO, typesOnly(PORTS)],
  workspace: [typesOnly(["store"])],
  task: [NO_IO],
};

const restrict = (files, patterns) => ({
  files: [files],
  rules: { "@typescript-eslint/no-restricted-imports": ["error", { patterns }] },
});

const layering = [
  ...LAYERS.flatMap((row, depth) =>
    row.map((folder) => {
      const above = LAYERS.slice(0, depth + 1)
        .flat()
        .filter((other) => other !== folder);
      return restrict(`src/${folder}/**`, [
        ...(above.length > 0 ? [folders(above)] : []),
        ...(MORE[folder] ?? []),
      ]);
    }),
  ),
  restrict("src/{relay/*,wire/framing,wire/greeting,wire/home,wire/pipe}.ts", [BUILT_INS_ONLY]),
];

export default defineConfig(
  { ignores: ["dist"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ["src/**/*.{ts,tsx}"],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { local: { rules: { "no-import-circle": noImportCircle } } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "local/no-import-circle": "error",
    },
  },
  {
    files: ["test/**/*.ts"],
    extends: [ts.configs.recommended],
    languageOptions: { globals: { ...globals.mocha, ...globals.browser } },
  },
  layering,
);
