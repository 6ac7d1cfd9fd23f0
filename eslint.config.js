import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import ts from "typescript-eslint";

// The folders of src/, top down. A folder may import only those on later rows.
const LAYERS = [
  ["cli"],
  ["dashboard"],
  ["client"],
  ["relay", "daemon"],
  ["mcp"],
  ["orchestrator"],
  ["claude", "workspace", "journal"],
  ["process"],
  ["task", "wire"],
];

const folders = (names) => ({
  regex: `^(\\.\\./)+(${names.join("|")})/`,
  message: "Imports point down the layers; see docs/architecture.md.",
});
const NO_IO = { regex: "^node:(fs|child_process|net|http)", message: "This layer does no I/O of its own." };
const BUILT_INS_ONLY = {
  regex: "^(?!node:|\\./|\\.\\./wire/)",
  message: "The relay starts as fast as Node only if it loads nothing else.",
};
const MORE = {
  mcp: [NO_IO, folders(["process", "workspace", "journal", "claude"])],
  task: [NO_IO],
  relay: [BUILT_INS_ONLY],
  wire: [BUILT_INS_ONLY],
};

const layering = LAYERS.flatMap((row, depth) =>
  row.map((folder) => {
    const above = LAYERS.slice(0, depth + 1)
      .flat()
      .filter((other) => other !== folder);
    const patterns = [...(above.length > 0 ? [folders(above)] : []), ...(MORE[folder] ?? [])];
    return { files: [`src/${folder}/**`], rules: { "no-restricted-imports": ["error", { patterns }] } };
  }),
);

export default defineConfig(
  { ignores: ["dist"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ["src/**/*.{ts,tsx}"],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }] },
  },
  {
    files: ["test/**/*.ts"],
    extends: [ts.configs.recommended],
    languageOptions: { globals: { ...globals.mocha, ...globals.browser } },
  },
  layering,
);
