import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { PACKAGE_URL } from "../wire/greeting.js";

const SCRIPT = "text/javascript";

export interface Asset {
  type: string;
  body: Buffer;
}

/** Every file of the page by its path, and a policy under which the page can load nothing else. */
export function loadAssets(): { files: Map<string, Asset>; policy: string } {
  const page = new URL("dist/dashboard/page/", PACKAGE_URL);
  if (!existsSync(page)) throw new Error('The page is not built. Run "npm run build" in the checkout first.');
  const sources: [path: string, type: string, source: URL][] = [
    ["", "text/html", new URL("src/dashboard/assets/index.html", PACKAGE_URL)],
    ["style.css", "text/css", new URL("src/dashboard/assets/style.css", PACKAGE_URL)],
    ["client/format.js", SCRIPT, new URL("dist/client/format.js", PACKAGE_URL)],
    ...readdirSync(page).map((name): [string, string, URL] => [
      `dashboard/page/${name}`,
      SCRIPT,
      new URL(name, page),
    ]),
    ...["preact", "preact/hooks", "preact/jsx-runtime"].map((name): [string, string, URL] => [
      `vendor/${name}.js`,
      SCRIPT,
      new URL(import.meta.resolve(name)),
    ]),
  ];
  const files = new Map(sources.map(([path, type, source]) => [path, { type, body: readFileSync(source) }]));

  const html = files.get("")?.body.toString().replaceAll("\r\n", "\n") ?? "";
  const importMap = createHash("sha256")
    .update(/<script type="importmap">(.*?)<\/script>/s.exec(html)?.[1] ?? "")
    .digest("base64");
  const policy = `default-src 'none'; script-src 'self' 'sha256-${importMap}'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'`;
  return { files, policy };
}
