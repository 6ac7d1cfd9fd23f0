import { concat, defer, type Observable } from "rxjs";
import { requireSandbox } from "../agent/ask-cli.js";
import { userHome } from "../agent/user-settings.js";
import type { Ports } from "../api/ports.js";
import { isInside, realPath } from "../system/disk.js";
import { messageOf, Refusal } from "../system/failure.js";
import { Git } from "../system/git/git.js";
import { orNothing } from "../system/or-nothing.js";
import type { Environment } from "../system/process/environment.js";
import { withLoginPath } from "../system/process/login-shell.js";
import { openSandbox, removeTemp, tidyAfter, type SandboxPlace } from "../system/sandbox/open.js";
import { mayReach, type Sandbox } from "../system/sandbox/policy.js";
import { combined, type SandboxSettings } from "../system/sandbox/settings.js";
import { deferAsync } from "../system/streams.js";
import { warning, type TaskEvent, type TaskSpec } from "../task/events.js";
import type { LiveTask } from "../task/live-task.js";
import { isOver, type TaskState } from "../task/state.js";
import { copiesBeside, siblingsFolderOf } from "../work/siblings.js";
import { findProjectFile, readProjectFile } from "./settings/project-file.js";
import { isTrusted } from "./settings/trust.js";

interface Launch {
  env: Environment;
  cwd: string;
  /** Where it may write. Default: the task's folder. */
  folder?: string;
  isCli?: boolean;
}

/** Gives tasks their sandboxes. */
export class Sandboxes {
  /** The folder of each task that has a process at work. Several may share the user's own. */
  private readonly atWork = new Map<string, string>();
  private readonly tried = new Map<string, Promise<void>>();

  constructor(private readonly ports: Pick<Ports, "store" | "settings" | "log"> & { home: string }) {}

  /** Only a success is remembered, so that an install helps at once. */
  async require(clientEnv: Environment, cli?: string): Promise<void> {
    const env = await withLoginPath(clientEnv);
    const key = JSON.stringify([env["PATH"], cli && realPath(cli)]);
    const trial = this.tried.get(key) ?? requireSandbox(env, cli);
    this.tried.set(key, trial);
    await trial.catch((error: unknown) => {
      this.tried.delete(key);
      throw error;
    });
  }

  /** Runs one process, in the task's sandbox if it is to have one. */
  around<T>(
    task: LiveTask,
    { env, cwd, folder = folderOf(task.state), isCli = false }: Launch,
    start: (sandbox: Sandbox) => Observable<T>,
  ): Observable<T | TaskEvent> {
    const place = { ...this.placeOf(task.state, folder, env), cwd };
    return deferAsync(async () => {
      if (!isInside(folder, realPath(cwd)))
        throw new Refusal(
          "not_permitted",
          `${cwd} has become a link that leads out of the task's folder. Put a folder back.`,
        );
      const git = Git.in(task.state.spec.directory, env);
      this.atWork.set(task.id, folder);
      const sandbox = await openSandbox(place, this.settingsFor(task.state.spec), env, git, isCli);
      return concat(
        start(sandbox),
        defer(() =>
          this.leave(place).map((path) =>
            warning({
              code: "git_script",
              cause: `It made ${path}, by which git would run programs outside the sandbox. That was renamed.`,
            }),
          ),
        ),
      );
    });
  }

  /** Cleans up when a task gives up its slot, also after a crash. */
  close({ state }: LiveTask): void {
    if (!state.isSandboxed) return;
    const clear = async (): Promise<void> => {
      if (state.spec.options.isolation !== "worktree") this.leave(this.placeOf(state, folderOf(state), {}));
      this.atWork.delete(state.spec.id);
      if (isOver(state)) await removeTemp(state.spec.id);
    };
    clear().catch((error: unknown) =>
      this.ports.log(`could not tidy the sandbox of ${state.spec.id}: ${messageOf(error)}`),
    );
  }

  private leave(place: SandboxPlace): string[] {
    this.atWork.delete(place.id);
    return tidyAfter(place, [...this.atWork.values()]);
  }

  private placeOf({ spec }: TaskState, folder: string, env: Environment): SandboxPlace {
    return {
      home: this.ports.home,
      userHome: userHome(env),
      id: spec.id,
      project: spec.project,
      folder,
      cwd: folder,
      siblings: isInside(siblingsFolderOf(folder), folder)
        ? { folder: siblingsFolderOf(folder), copies: copiesBeside(folder) }
        : undefined,
      isInPlace: spec.options.isolation !== "worktree",
      hasEmptyCaches: spec.projectFile?.trying !== undefined,
      notes: this.ports.store.fileOf(spec.id, "sandbox"),
    };
  }

  /** Read for each process, so that a follow-up gets what a denial asked for. */
  private settingsFor(spec: TaskSpec): SandboxSettings {
    const { home, settings } = this.ports;
    const file = orNothing(() => readProjectFile(findProjectFile(home, spec.directory, spec.project) ?? ""));
    const { sandbox = {} } = (file && isTrusted(home, file) ? file : spec.projectFile) ?? {};
    return withinUsers(combined([sandbox, spec.projectFile?.trying ?? {}]), settings.lenient().sandbox);
  }
}

const folderOf = ({ worktree, spec }: TaskState): string => worktree?.path ?? spec.directory;

/** A project's list can narrow one that the user has set, and no more. */
function withinUsers(
  file: SandboxSettings,
  { domains, extra_domains: extra = [], writable, sockets }: SandboxSettings,
): SandboxSettings {
  const isReachable = (domain: string): boolean =>
    !domains || mayReach([...domains, ...extra], ...(domain.toLowerCase().split(":") as [string]));
  return {
    domains: file.domains?.filter(isReachable) ?? domains,
    extra_domains: [...(file.domains ? [] : extra), ...(file.extra_domains?.filter(isReachable) ?? [])],
    writable:
      file.writable?.filter((path) => writable?.some((own) => isInside(own, path)) ?? true) ?? writable,
    sockets: sockets !== false && (file.sockets ?? sockets),
  };
}
