import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Environment } from "../process/marker.js";
import { decodeText } from "../task/text.js";

const VARIABLE =
  /^(npm_config_registry|COREPACK_NPM_REGISTRY|PIP_(EXTRA_)?INDEX_URL|UV_(DEFAULT_INDEX|INDEX_URL)|GOPROXY)$/i;
const HOLDS_SECRET = /^[^=]*(auth|password|token|key|secret)[^=]*=|\/\/[^/\s]*@/i;

/** The user's npm settings without their credentials, and the hosts that those or the environment name as registries. */
export async function mirrorsOf(
  userHome: string,
  env: Environment,
): Promise<{ npmrc: string; hosts: string[] }> {
  const text = await readFile(join(userHome, ".npmrc")).then(decodeText, () => "");
  const lines = text.split(/\r?\n/).filter((line) => /^\s*[@\w]/.test(line) && !HOLDS_SECRET.test(line));
  const named = [
    ...lines.filter((line) => /^\s*(@[^:]+:)?registry\s*=/.test(line)),
    ...Object.entries(env).flatMap(([name, value = ""]) => (VARIABLE.test(name) ? value : [])),
  ];
  const urls = named.flatMap((line) => line.match(/https?:\/\/[^\s,|"']+/g) ?? []);
  return { npmrc: lines.join("\n"), hosts: urls.flatMap((url) => URL.parse(url)?.host ?? []) };
}
