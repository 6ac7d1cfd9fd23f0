// An editor that was started from a desktop lacks what the login shell sets, and Cursor trims the rest.
import { userInfo } from "node:os";
import { delimiter, dirname } from "node:path";
import { orNothing } from "../or-nothing.js";
import { capture } from "./capture.js";
import { ACCOUNT_NAMES, API_KEYS, PROVIDER_SWITCHES, type Environment } from "./environment.js";
import { pathFolders, pathKey } from "./executables.js";

const PROBE_MS = 10_000;
const TIMED_OUT: Environment = {};
const SLOW_SHELL =
  "The login shell did not answer within 10 seconds, so its PATH, proxies and other variables are missing. Mend its profile, and reload the editor.";
// Editor windows that open together share one probe. A later reload sees an edited profile.
const FRESH_MS = 60_000;
const SYSTEM_FOLDER = /^(\/usr(\/local)?)?\/(s?bin|games)$|^\/snap\/bin$/;

const IMPORTED = new RegExp(
  `^(${[
    "(HTTPS?|ALL|NO)_PROXY|(https?|all|no)_proxy",
    "NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|(CURL|REQUESTS|AWS)_CA_BUNDLE|GIT_SSL_CAINFO|CLAUDE_CODE_(CERT_STORE|CLIENT_(CERT|KEY))",
    ...PROVIDER_SWITCHES,
    ...ACCOUNT_NAMES,
    "CLAUDE_CODE_SKIP_\\w+_AUTH",
    "ANTHROPIC_(\\w*BASE_URL|\\w*MODEL|GOOGLE_CLOUD_LOCATION)",
    "AWS_((DEFAULT_)?REGION|CONFIG_FILE|SHARED_CREDENTIALS_FILE)",
    "CLOUD_ML_REGION|VERTEX_REGION_\\w+",
    "CLAUDE_CONFIG_DIR|SSH_AUTH_SOCK",
  ].join("|")})$`,
);

export const isImportable = (name: string): boolean => IMPORTED.test(name);
/** Keys are never imported, since they decide who is billed. */
export const keysIn = (env: Environment): string[] => API_KEYS.filter((name) => env[name]);

const probes = new Map<string, { at: number; variables: Promise<Environment> }>();

/** After "command not found": the user may install the tool and try again. */
export const forgetLoginShells = (): void => probes.clear();

/** Adds the login shell's PATH, and Node's own folder. */
export async function withLoginPath(env: Environment): Promise<Environment> {
  const own = pathFolders(env);
  const login = loginFolders(await loginVariables(env, Infinity));
  // A PATH that someone chose keeps its order; a bare system one yields to the user's tools.
  const folders = own.every((folder) => SYSTEM_FOLDER.test(folder)) ? [...login, ...own] : [...own, ...login];
  return { ...env, [pathKey(env)]: [...new Set([...folders, dirname(process.execPath)])].join(delimiter) };
}

/** An editor's environment plus the login shell's variables that it lacks, and the folders on that shell's PATH. */
export async function withLoginVariables(
  env: Environment,
): Promise<{ env: Environment; loginFolders: string[]; loginFault?: string }> {
  const login = await loginVariables(env, FRESH_MS);
  const has = new Set(Object.keys(env).map((name) => name.toUpperCase()));
  // Without its key, a gateway would be sent the subscription's token.
  const lacksKey = keysIn(login).length > 0 && keysIn(env).length === 0;
  const imported = Object.entries(login).filter(
    ([name]) =>
      isImportable(name) && !has.has(name.toUpperCase()) && !(lacksKey && name === "ANTHROPIC_BASE_URL"),
  );
  return {
    env: { ...Object.fromEntries(imported), ...env },
    loginFolders: loginFolders(login),
    loginFault: login === TIMED_OUT ? SLOW_SHELL : undefined,
  };
}

const loginFolders = (login: Environment): string[] =>
  pathFolders(login).filter((folder) => folder.startsWith("/"));

function loginVariables(env: Environment, maxAgeMs: number): Promise<Environment> {
  if (process.platform === "win32") return Promise.resolve({});
  const shell = env["SHELL"] ?? accountShell();
  // The shell passes on what it is given, so one client's answer is no good for another that has less.
  const given = Object.keys(env).filter((name) => isImportable(name) || API_KEYS.includes(name));
  const key = JSON.stringify([shell, env["HOME"], env["PATH"], given.sort()]);
  const known = probes.get(key);
  if (known && Date.now() - known.at < maxAgeMs) return known.variables;
  // Interactive first, since nvm installs itself in the rc file. If that file starts another shell, try without it.
  const variables = probe(shell, ["-i", "-l"], env)
    .then((found) => found ?? probe(shell, ["-l"], env))
    .then((found) => found ?? {})
    .catch(() => ({}));
  probes.set(key, { at: Date.now(), variables });
  return variables;
}

function accountShell(): string {
  const shell = orNothing(() => userInfo().shell);
  return shell?.endsWith("sh") ? shell : "/bin/sh";
}

function variablesIn(listing: string): Environment {
  const pairs = [...listing.matchAll(/^(\w+)=(.*?)\r?$/gm)].map(
    ([, name = "", value]) => [name, value] as const,
  );
  return Object.fromEntries([
    ...pairs.filter(([name]) => name === "PATH" || isImportable(name)),
    // Record that a key is set, but not its value.
    ...pairs
      .filter(([name, value]) => value && API_KEYS.includes(name))
      .map(([name]) => [name, "set"] as const),
  ]);
}

async function probe(shell: string, flags: string[], env: Environment): Promise<Environment | undefined> {
  // The tags mark the list off from whatever the profile prints.
  const script = "echo '<env>'; /usr/bin/printenv; echo '</env>'";
  // An agent that the profile starts would otherwise inherit our stderr pipe, and die when that closes.
  const args = ["-c", 'exec "$0" "$@" </dev/null 2>/dev/null', shell, ...flags, "-c", script];
  const { stdout, timedOut } = await capture(
    { file: "/bin/sh", args, cwd: "/", env },
    { timeoutMs: PROBE_MS, until: "</env>" },
  );
  if (timedOut) return TIMED_OUT;
  const listing = /<env>\r?\n(.*?)<\/env>/s.exec(stdout.toString())?.[1];
  return listing === undefined ? undefined : variablesIn(listing);
}
