// Bundles src/ into dist/. Most of a start is loading modules, and a few files load far faster than hundreds.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";

// What index.ts chooses between. Each is bundled by itself, so that none loads what only another needs.
const PROGRAMS = ["daemon/relay", "cursor/hook", "daemon/boot", "system/confine", "cli/main"];

// Importing a built-in module runs all of its lazy getters, which for node:fs loads streams and more. Requiring it does not.
const requiredBuiltIns = {
  name: "required-built-ins",
  setup(build) {
    build.onResolve({ filter: /^node:/ }, ({ path, kind }) =>
      kind === "import-statement" ? { path, namespace: "built-in", sideEffects: false } : undefined,
    );
    build.onLoad({ filter: /./, namespace: "built-in" }, ({ path }) => {
      const names = Object.keys(process.getBuiltinModule(path)).filter(
        (name) => /^[a-z]\w*$/i.test(name) && name !== "default",
      );
      const whole = `globalThis.process.getBuiltinModule("${path}")`;
      const exports = names.map(
        (name, at) =>
          `const _${at} = /* @__PURE__ */ (() => ${whole}.${name})(); export { _${at} as ${name} };`,
      );
      return { contents: `export default /* @__PURE__ */ ${whole};\n${exports.join("\n")}` };
    });
  },
};

// The SDK imports Ajv for a default that src/api/server.ts replaces.
const withoutDefaultValidator = {
  name: "without-default-validator",
  setup: (build) =>
    build.onLoad({ filter: /ajv-provider\.js$/ }, () => ({
      contents: "export class AjvJsonSchemaValidator {}",
    })),
};

let toolList;
async function workOutToolList(path) {
  const outfile = resolve("dist/daemon/tool-list.js");
  await build({ ...forNode, entryPoints: [path], outfile, plugins: [] });
  const { TOOL_LIST } = await import(pathToFileURL(outfile));
  rmSync(outfile);
  return { contents: `export const TOOL_LIST = ${JSON.stringify(TOOL_LIST)};` };
}

// The daemon and the terminal get the list as data, and so need not work it out at each start.
const workedOutToolList = {
  name: "worked-out-tool-list",
  setup: (outer) =>
    outer.onLoad({ filter: /tool-list\.ts$/ }, ({ path }) => (toolList ??= workOutToolList(path))),
};

const common = { bundle: true, format: "esm", metafile: true, logLevel: "warning" };
const forNode = {
  ...common,
  platform: "node",
  target: "node20",
  // Less to read at a start. Names stay, for the stack traces in daemon.log.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  // With these, unused parts of RxJS are left out.
  mainFields: ["module", "main"],
  alias: { rxjs: "./node_modules/rxjs/dist/esm/index.js" },
  // It finds its helper programs beside its own files.
  external: ["@anthropic-ai/sandbox-runtime"],
  // For the CommonJS packages in it.
  banner: { js: "const require = (name) => globalThis.process.getBuiltinModule(name);" },
  plugins: [requiredBuiltIns, withoutDefaultValidator, workedOutToolList],
};

rmSync("dist", { recursive: true, force: true });
const results = await Promise.all([
  // In folders as deep as those of src/, so that paths relative to a module mean the same in both.
  ...PROGRAMS.map((program) =>
    build({
      ...forNode,
      entryPoints: [`src/${program}.ts`],
      outdir: `dist/${program.split("/")[0]}`,
      splitting: program !== "daemon/relay",
    }),
  ),
  // Loaded with --require, which every release of Node has.
  build({
    ...common,
    format: "cjs",
    platform: "node",
    target: "node16",
    entryPoints: ["src/system/sandbox/node/preload.ts"],
    outfile: "dist/system/preload.cjs",
  }),
  build({ ...common, entryPoints: ["src/dashboard/page/app.tsx"], outdir: "dist/dashboard/page" }),
]);
await build({ entryPoints: ["src/index.ts"], outdir: "dist", format: "esm" });

const packages = new Set(
  results
    .flatMap(({ metafile }) => Object.keys(metafile.inputs))
    .flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []),
);
const notices = [...packages].sort().map((folder) => {
  const license = readdirSync(folder).find((name) => /^licen[sc]e/i.test(name));
  return `${folder.replace(/^.*node_modules\//, "")}\n\n${readFileSync(`${folder}/${license}`, "utf8")}`;
});
writeFileSync("dist/LICENSES.txt", notices.join("\n\n"));
