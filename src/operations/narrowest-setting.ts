import { isDeepStrictEqual } from "node:util";
import type { SandboxSettings } from "../task/options.js";

/** What came of one run of a project's commands. */
export interface Attempt {
  passed: boolean;
  /** For each thing that the sandbox denied, the setting that would allow it. */
  wanted: SandboxSettings[];
}

// A command often stops at its first denial, so each run may show one more. Each can take minutes.
const MAX_ROUNDS = 4;
const MAX_SETTINGS = 8;

/**
 * For commands that failed in the sandbox, finds by trying what they need: some settings, none if they failed by
 * chance, "full" if they pass only outside, and nothing if they fail there too. Outside comes after what the denials name.
 */
export async function narrowestSetting(
  first: Attempt,
  inside: (settings: SandboxSettings[]) => Promise<Attempt>,
  passesOutside: () => Promise<boolean>,
): Promise<SandboxSettings[] | "full" | undefined> {
  let settings: SandboxSettings[] = [];
  const add = (more: SandboxSettings[]): boolean => {
    const before = settings.length;
    for (const one of more)
      if (settings.length < MAX_SETTINGS && !settings.some((known) => isDeepStrictEqual(known, one)))
        settings.push(one);
    return settings.length > before;
  };
  let last = first;
  for (let round = 0; !last.passed && round < MAX_ROUNDS && add(last.wanted); round++)
    last = await inside(settings);
  if (!last.passed) {
    if (!(await passesOutside())) return undefined;
    // Few programs say that it was a socket that they lacked.
    if (!add([{ sockets: true }]) || !(await inside(settings)).passed) return "full";
  }
  // Some denials do no harm, such as that of a tool's telemetry.
  for (const one of [...settings]) {
    const others = settings.filter((other) => other !== one);
    if ((await inside(others)).passed) settings = others;
  }
  return settings;
}
