import { delimiter, isAbsolute, join } from "node:path";
import type { Environment } from "../process/environment.js";

// From the user's home. A shell's start-up files and history are where API keys are most often found.
const STORES = [
  ...[
    ".ssh",
    ".gnupg",
    ".netrc",
    ".git-credentials",
    ".config/git/credentials",
    ".password-store",
    ".pgpass",
  ],
  ...[".aws", ".azure", ".config/gcloud", ".kube", ".docker", ".terraform.d", ".vault-token", ".okta"],
  ...[".config/gh", ".config/glab-cli", ".config/op", ".config/anthropic"],
  ...[
    ".npmrc",
    ".yarnrc.yml",
    ".pypirc",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
  ],
  ...[".m2/settings.xml", ".gradle/gradle.properties", ".config/composer/auth.json"],
  ...[".claude", ".claude.json", ".claude-orchestrator", ".codex", ".cursor/mcp.json", ".config/Cursor"],
  ...[".local/share/keyrings", ".mozilla", ".config/google-chrome", ".config/chromium", "Library/Keychains"],
  ...["Google/Chrome", "Firefox", "Cursor"].map((name) => `Library/Application Support/${name}`),
  ...[".profile", ".bashrc", ".bash_profile", ".zshrc", ".zshenv", ".zprofile", ".config/fish", ".env"],
  ...[".bash_history", ".zsh_history", ".local/share/fish"],
];

const STORE_VARIABLES = [
  ...["CLAUDE_CONFIG_DIR", "GNUPGHOME", "KUBECONFIG", "DOCKER_CONFIG", "GH_CONFIG_DIR", "CLOUDSDK_CONFIG"],
  ...["AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS"],
];

export const credentialStores = (home: string, env: Environment): string[] => [
  ...STORES.map((name) => join(home, name)),
  // What the user's other Claude sessions have printed.
  ...["/tmp", env["TMPDIR"] || "/tmp"].map((temp) => join(temp, `claude-${process.getuid?.()}`)),
  ...STORE_VARIABLES.flatMap((name) => env[name]?.split(delimiter) ?? []).filter((path) => isAbsolute(path)),
];

const SECRET =
  /^ANTHROPIC_(?!MODEL$)|^SSH_AUTH_SOCK$|(^|_)(TOKEN|SECRET|PASSWORD|PASSWD|PAT|CREDENTIALS?|AUTH(TOKEN)?|(API|ACCESS|PRIVATE)_?KEY)(_|$)/i;

/** The variables that commands do not get. */
export const secretsIn = (env: Environment): string[] =>
  Object.keys(env).filter((name) => SECRET.test(name) && /^[A-Za-z_]\w*$/.test(name));

export const withoutSecrets = (env: Environment): Environment =>
  Object.fromEntries(Object.entries(env).filter(([name]) => !SECRET.test(name)));
