// An ESLint rule. The import plugins' own rules skip imports of types, and a circle of types tangles code just the same.
import { existsSync, readFileSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import ts from "typescript";

const importsIn = (file, text) =>
  ts.preProcessFile(text).importedFiles.flatMap(({ fileName, pos }) => {
    const stem = resolve(dirname(file), fileName.replace(/\.js$/, ""));
    const target = fileName.startsWith(".") && [`${stem}.ts`, `${stem}.tsx`].find(existsSync);
    return target ? { target, pos } : [];
  });

const known = new Map();

function importsOf(file) {
  if (!known.has(file)) known.set(file, importsIn(file, readFileSync(file, "utf8")));
  return known.get(file);
}

function pathTo(goal, file, seen) {
  if (file === goal) return [file];
  if (seen.has(file)) return undefined;
  seen.add(file);
  for (const { target } of importsOf(file)) {
    const rest = pathTo(goal, target, seen);
    if (rest) return [file, ...rest];
  }
}

export const noImportCircle = {
  create: ({ filename, sourceCode, cwd, report }) => ({
    Program() {
      const seen = new Set();
      for (const { target, pos } of importsIn(filename, sourceCode.text)) {
        const circle = pathTo(filename, target, seen)?.map((file) => relative(cwd, file));
        if (circle)
          report({ loc: sourceCode.getLocFromIndex(pos), message: `Import circle: ${circle.join(" → ")}.` });
      }
    },
  }),
};
