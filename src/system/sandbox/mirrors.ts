import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Environment } from "../process/environment.js";
import { decodeText } from "../text.js";

const VARIABLE =
  /^(npm_config_registry|COREPACK_NPM_REGISTRY|YARN_(NPM_REGISTRY_SERVER|REGISTRY)|PIP_(EXTRA_)?INDEX_URL|UV_(DEFAULT_INDEX|INDEX_URL)|GOPROXY)$/i;
const HOLDS_SECRET = /^[^=]*(auth|password|token|key|secret)[^=]*=|\/\/[^/\s]*@/i;

/** The lines that are kept of each closed settings file. */
const KEPT = { ".npmrc": /^\s*[@\w]/, ".yarnrc.yml": /^(npmRegistryServer|nodeLinker):/ };

/** The user's npm and yarn settings without their credentials, and the hosts that those or the environment name as registries. */
export async function mirrorsOf(
  userHome: string,
  env: Environment,
): Promise<{ files: Map<string, string>; hosts: string[] }> {
  const files = new Map<string, string>();
  const named = Object.entries(env).flatMap(([name, value = ""]) => (VARIABLE.test(name) ? value : []));
  for (const [name, kept] of Object.entries(KEPT)) {
    const text = await readFile(join(userHome, name)).then(decodeText, () => "");
    const lines = text.split(/\r?\n/).filter((line) => kept.test(line) && !HOLDS_SECRET.test(line));
    files.set(name, lines.join("\n"));
    named.push(...lines.filter((line) => /^\s*(@[^:]+:)?registry\s*=|^npmRegistryServer:/.test(line)));
  }
  const urls = named.flatMap((line) => line.match(/https?:\/\/[^\s,|"']+/g) ?? []);
  return { files, hosts: urls.flatMap((url) => URL.parse(url)?.host ?? []) };
}
