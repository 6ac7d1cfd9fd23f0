// Bundles src/ into dist/. Most of a start is loading modules, and a few files load far faster than hundreds.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

rmSync("dist", { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: ["src/index.ts"],
  outdir: "dist",
  // As deep as the folders of src/, so that paths relative to a module mean the same in both.
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  // With these, unused parts of RxJS are left out.
  mainFields: ["module", "main"],
  alias: { rxjs: "./node_modules/rxjs/dist/esm/index.js" },
  // It finds its helper programs beside its own files.
  external: ["@anthropic-ai/sandbox-runtime"],
  // For the CommonJS packages in it.
  banner: {
    js: 'const require = globalThis.process.getBuiltinModule("node:module").createRequire(import.meta.url);',
  },
  metafile: true,
  logLevel: "warning",
});

const page = await build({
  entryPoints: ["src/dashboard/page/app.tsx"],
  outdir: "dist/dashboard/page",
  bundle: true,
  format: "esm",
  metafile: true,
  logLevel: "warning",
});

const packages = new Set(
  Object.keys({ ...metafile.inputs, ...page.metafile.inputs }).flatMap(
    (file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? [],
  ),
);
const notices = [...packages].sort().map((folder) => {
  const license = readdirSync(folder).find((name) => /^licen[sc]e/i.test(name));
  return `${folder.replace(/^.*node_modules\//, "")}\n\n${readFileSync(`${folder}/${license}`, "utf8")}`;
});
writeFileSync("dist/LICENSES.txt", notices.join("\n\n"));
