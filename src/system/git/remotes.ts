import type { Git } from "./git.js";

/** The config of remotes and branches, by key. */
export async function remoteConfig(git: Git): Promise<Map<string, string>> {
  const entries = await git.fields(["config", "-z", "--get-regexp", "^(remote|branch)\\."], { accept: [1] });
  return new Map(entries.map((entry) => entry.split("\n") as [string, string]));
}

export const remotesIn = (config: Map<string, string>): string[] =>
  [...config.keys()].flatMap((key) => /^remote\.(.+)\.url$/.exec(key)?.[1] ?? []);

/** The remote that a branch is pushed to, if the repository has any. `base` is the branch that it started from. */
export function pushRemoteIn(config: Map<string, string>, branch: string, base?: string): string | undefined {
  const remotes = remotesIn(config);
  const chosen = [`branch.${branch}.pushremote`, "remote.pushdefault", `branch.${branch}.remote`];
  return [
    ...chosen.map((key) => config.get(key)),
    "origin",
    config.get(`branch.${base}.remote`),
    ...remotes,
  ].find((name) => remotes.includes(name ?? ""));
}
