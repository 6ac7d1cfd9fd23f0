import { homedir } from "node:os";
import { isDeepStrictEqual } from "node:util";
import { lastValueFrom } from "rxjs";
import { removeFolder } from "../../system/disk.js";
import { cachesOf } from "../../system/sandbox/open.js";
import { combined, type SandboxSettings } from "../../system/sandbox/settings.js";
import { ceilingFor } from "../../task/ceiling.js";
import type { Ending } from "../../task/events.js";
import type { LiveTask } from "../../task/live-task.js";
import type { TaskState } from "../../task/state.js";
import { refuseSubagent } from "../caller.js";
import { removeRecord } from "../changes/remove.js";
import { halt } from "../halt.js";
import type { Needs } from "../ports.js";
import { admit, checkIsolation, type Admitting, type Draft } from "./admit.js";
import { settlePermissions } from "./default-permission.js";
import { placeOf } from "./project-defaults.js";

/** What came of trying a project file. */
export type Trial = Pick<TaskState, "time" | "verification" | "tests" | "warnings"> &
  Partial<Ending> & {
    /** If it failed only for the sandbox: the least that makes it pass. */
    needs?: SandboxSettings | "full";
    /** If it only has to write in a home folder: a `verify` that passes in the sandbox as it is. */
    mended?: string[];
  };

/** Tries a project's defaults with no model: a worktree, `setup` and `verify`. It leaves no task behind. */
export async function trial(needs: Admitting, asked: string, signal: AbortSignal): Promise<Trial> {
  const { caller, settings } = needs;
  refuseSubagent(caller);
  const { directory, defaults, projectFile } = placeOf(needs, asked);
  await checkIsolation(defaults, directory, caller.env);
  // With no work there is nothing to prove, and no model to give an answer.
  const inherited = { ...defaults, prove: undefined, output_schema: undefined, base: undefined };
  const draft: Draft = {
    kind: "verify",
    project: caller.project,
    directory,
    text: "Trial of the project file",
    given: {},
    inherited,
    projectFile,
  };
  await settlePermissions(needs, [draft]);
  // `init` and `doctor` say themselves that there is no sandbox.
  const first = await runOnce(needs, { ...draft, warning: undefined }, signal);
  const { time, ending, verification, tests, warnings } = first;
  const found = { time, error: ending?.error, status: ending?.status, verification, tests, warnings };
  // No setting of the sandbox ends a watch mode.
  const hasFailed =
    ending?.error?.code === "setup_failed" ||
    verification?.commands?.some(({ passed, unusable }) => !passed && unusable !== "watches");
  if (!first.isSandboxed || !hasFailed || !projectFile) return found;

  // What `setup` made under other settings must be neither reused nor kept.
  const fresh = { ...draft.inherited, setup_inputs: undefined };
  const attempt = (changes: Partial<Draft>): Promise<TaskState> =>
    runOnce(needs, { ...draft, inherited: fresh, ...changes }, signal);
  const mended = withEmptyHome(first, caller.env["HOME"]);
  if (mended && hasPassed(await attempt({ inherited: { ...fresh, verify: mended } })))
    return { ...found, mended };
  const narrowest = await narrowestSetting(
    first,
    (more) => attempt({ projectFile: { ...projectFile, trying: combined(more) } }),
    async () =>
      ceilingFor(settings.strict(), caller.env) === "full" &&
      hasPassed(await attempt({ inherited: { ...fresh, permission: "full" } })),
  );
  if (narrowest === "full") return { ...found, needs: narrowest };
  return { ...found, needs: narrowest?.length ? combined(narrowest) : undefined };
}

const hasPassed = ({ ending }: TaskState): boolean => ending?.status === "completed";
/** For each thing that the sandbox denied, the setting that would allow it. */
const wantedBy = ({ denials }: TaskState): SandboxSettings[] =>
  denials.flatMap(({ setting }) => setting ?? []);

/** If a check was denied a write in the user's home: `verify`, with an empty home for each command that failed. */
function withEmptyHome({ denials, verification }: TaskState, home = homedir()): string[] | undefined {
  if (!denials.some(({ input }) => input.startsWith(`write to ${home}`))) return undefined;
  return verification?.commands?.map(({ command, passed }) =>
    passed ? command : `export HOME="$(mktemp -d)" && ${command}`,
  );
}

async function runOnce(needs: Admitting, draft: Draft, signal: AbortSignal): Promise<TaskState> {
  signal.throwIfAborted();
  const [task] = admit(needs, [draft]) as [LiveTask];
  const stop = (): void => void halt(needs.store, [task.id], 0);
  signal.addEventListener("abort", stop);
  const state = await lastValueFrom(task.state$, { defaultValue: task.state });
  signal.removeEventListener("abort", stop);
  await removeRecord(needs, task.id, needs.caller.env, true);
  return state;
}

/** Removes the prepared worktrees that no task has, and says how many. The sandbox's caches go too, unless one is in use. */
export async function clean({ caller, store, worktrees }: Needs<"store" | "worktrees">): Promise<number> {
  refuseSubagent(caller);
  const removed = await worktrees.pool.trim(0);
  if (![...store.live.values()].some(({ state }) => state.isSandboxed))
    await removeFolder(cachesOf(worktrees.home));
  return removed;
}

// A command often stops at its first denial, so each run may show one more. Each can take minutes.
const MAX_ROUNDS = 4;
const MAX_SETTINGS = 8;

/**
 * For commands that failed in the sandbox, finds by trying what they need: some settings, none if they failed by
 * chance, "full" if they pass only outside, and nothing if they fail there too. Outside comes after what the denials name.
 */
async function narrowestSetting(
  first: TaskState,
  inside: (settings: SandboxSettings[]) => Promise<TaskState>,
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
  for (let round = 0; !hasPassed(last) && round < MAX_ROUNDS && add(wantedBy(last)); round++)
    last = await inside(settings);
  if (!hasPassed(last)) {
    if (!(await passesOutside())) return undefined;
    // Few programs say that it was a socket that they lacked.
    if (!add([{ sockets: true }]) || !hasPassed(await inside(settings))) return "full";
  }
  // Some denials do no harm, such as that of a tool's telemetry.
  for (const one of [...settings]) {
    const others = settings.filter((other) => other !== one);
    if (hasPassed(await inside(others))) settings = others;
  }
  return settings;
}
