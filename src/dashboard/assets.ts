import { existsSync, readFileSync } from "node:fs";
import { PACKAGE_URL } from "../system/release.js";

export const POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'";

const SOURCES = [
  ["", "text/html", "src/dashboard/assets/index.html"],
  ["style.css", "text/css", "src/dashboard/assets/style.css"],
  ["dashboard/page/app.js", "text/javascript", "dist/dashboard/page/app.js"],
] as const;

/** Every file of the page, by its path. Under the policy it can load nothing else. */
export function loadAssets(): Map<string, { type: string; body: Buffer }> {
  if (!existsSync(new URL("dist/dashboard/page/", PACKAGE_URL)))
    throw new Error('The page is not built. Run "npm run build" in the checkout first.');
  return new Map(
    SOURCES.map(([path, type, source]) => [path, { type, body: readFileSync(new URL(source, PACKAGE_URL)) }]),
  );
}
