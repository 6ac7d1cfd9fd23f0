import { isUtf8 } from "node:buffer";
import { lstatSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT } from "./programs.js";

export function replaceInTextFiles(folder, replace) {
  for (const path of readdirSync(folder, { recursive: true }).map((name) => join(folder, name))) {
    const bytes = lstatSync(path).isFile() && readFileSync(path);
    if (bytes && isUtf8(bytes) && replace(`${bytes}`) !== `${bytes}`)
      writeFileSync(path, replace(`${bytes}`));
  }
}

/** Gives the world the home and the project that `test/tools/make-home.ts` stored. */
export function openStoredHome(world, name) {
  const archive = world.write(
    join(world.root, "stored.tar.gz"),
    readFileSync(join(CHECKOUT, "fixtures", `${name}.tar.gz`)),
  );
  world.sh(`tar -xzf ${archive} --no-same-owner`, world.root);
  replaceInTextFiles(world.root, (text) =>
    text.replaceAll("@WORLD@", world.root).replaceAll("@CLI@", world.env.CLAUDE_ORCHESTRATOR_CLAUDE),
  );
}
