import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import ts from "typescript-eslint";
import { noImportCircle } from "./test/tools/no-import-circle.mjs";

// The rooms of src/, top down. A room may import only those on later rows.
const LAYERS = [
  ["cli"],
  ["dashboard", "cursor"],
  ["daemon"],
  ["api"],
  ["land"],
  ["check"],
  ["work"],
  ["agent"],
  ["task"],
  ["system"],
];

const folders = (names) => ({
  regex: `^(\\.\\./)+(${names.join("|")})/`,
  message: "Imports point down the rooms; see docs/architecture.md.",
});
const BUILT_INS_ONLY = {
  regex:
    "^(?!node:|\\.[./]*(client/|system/)?(dial|link|start-daemon|framing|greeting|home|lines|release)\\.js)",
  message: "The relay starts as fast as Node only if it loads nothing else.",
  allowTypeImports: true,
};

// A fact carries an action, which each edge words in its own way.
const TOOL_NAME =
  "/\\b(dispatch_(task|goal|parallel)|get_task_[a-z]+|get_report|(list|land|wait_for)_tasks|send_instruction|(verify|steer|answer|stop|merge)_task|undo_merge)\\b/";
const noToolNames = {
  files: ["src/{land,check,work,agent,task,system}/**", "src/api/{start,changes}/**"],
  rules: {
    "no-restricted-syntax": [
      "error",
      {
        selector: `Literal[value=${TOOL_NAME}], TemplateElement[value.raw=${TOOL_NAME}]`,
        message: "Name no tool in a message: give the fact a `next` action.",
      },
    ],
  },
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
      return restrict(`src/${folder}/**`, above.length > 0 ? [folders(above)] : []);
    }),
  ),
  restrict(
    "src/{daemon/{relay,framing,greeting,client/{dial,link,start-daemon}},system/{home,lines,release}}.ts",
    [BUILT_INS_ONLY],
  ),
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
  noToolNames,
);
