import { lstatSync, readdirSync, type Stats } from "node:fs";
import { inSlices } from "./in-slices.js";

/** Visits all below a folder, following no link, and enters the folders for which `visit` says so. Paths are relative, with "/". */
export async function walk(root: string, visit: (path: string, stat: Stats) => boolean): Promise<void> {
  const paths = readdirSync(root);
  await inSlices(paths, (path) => {
    const stat = lstatSync(`${root}/${path}`);
    if (visit(path, stat) && stat.isDirectory())
      for (const name of readdirSync(`${root}/${path}`)) paths.push(`${path}/${name}`);
  });
}
