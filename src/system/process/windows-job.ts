// Windows has no sessions or signals, and forgets who started whom. It has job objects: all that a member
// starts is a member too, and they end when the job's handle closes, as it does if the daemon is killed.
import { createRequire } from "node:module";

const EXTENDED_LIMIT_INFORMATION = 9;
const KILL_ON_JOB_CLOSE = 0x2000;
const SET_QUOTA_TERMINATE_AND_QUERY = 0x100 | 0x1 | 0x400;

type Handle = number | bigint;
interface Kernel {
  create: (attributes: null, name: null) => Handle;
  limit: (job: Handle, kind: number, limits: Buffer, size: number) => number;
  open: (access: number, inherits: number, pid: number) => Handle;
  assign: (job: Handle, process: Handle) => number;
  contains: (process: Handle, job: Handle, answer: Buffer) => number;
  terminate: (job: Handle, exitCode: number) => number;
  close: (handle: Handle) => number;
}

interface Library {
  func<Signature>(prototype: string): Signature;
}

export function kernel32(): Library {
  // Koffi's own package has an install script for every system. Its Windows builds are all that is needed.
  const koffi: unknown = createRequire(import.meta.url)(`@koromix/koffi-win32-${process.arch}`);
  return (koffi as { load(file: string): Library }).load("kernel32.dll");
}

let kernel: Kernel | undefined;

function load(): Kernel {
  const library = kernel32();
  return {
    create: library.func("intptr_t __stdcall CreateJobObjectW(void *, void *)"),
    limit: library.func("int __stdcall SetInformationJobObject(intptr_t, int, void *, uint32_t)"),
    open: library.func("intptr_t __stdcall OpenProcess(uint32_t, int, uint32_t)"),
    assign: library.func("int __stdcall AssignProcessToJobObject(intptr_t, intptr_t)"),
    contains: library.func("int __stdcall IsProcessInJob(intptr_t, intptr_t, void *)"),
    terminate: library.func("int __stdcall TerminateJobObject(intptr_t, uint32_t)"),
    close: library.func("int __stdcall CloseHandle(intptr_t)"),
  };
}

/** The jobs, by the pid of their first member. */
const jobs = new Map<number, Handle>();

function withProcess(pid: number, use: (process: Handle, kernel: Kernel) => unknown): void {
  kernel ??= load();
  const handle = kernel.open(SET_QUOTA_TERMINATE_AND_QUERY, 0, pid);
  if (!handle) return;
  use(handle, kernel);
  kernel.close(handle);
}

/** Call this before the first spawn. Loading is slow, and a child could meanwhile start a process outside its job. */
export const loadJobs = (): void => void (kernel ??= load());

/** Makes a process that has just been started the first member of a job. */
export const startJob = (pid: number): void =>
  withProcess(pid, (member, { create, limit, assign }) => {
    const limits = Buffer.alloc(144);
    limits.writeUInt32LE(KILL_ON_JOB_CLOSE, 16);
    const job = create(null, null);
    limit(job, EXTENDED_LIMIT_INFORMATION, limits, limits.length);
    assign(job, member);
    jobs.set(pid, job);
  });

/** Ends the process and all that it started, also once it has exited itself. */
export function endJob(pid: number): void {
  const job = jobs.get(pid);
  if (job === undefined) return;
  jobs.delete(pid);
  kernel?.terminate(job, 1);
  kernel?.close(job);
}

/** The first members of the jobs that a process belongs to. */
export function jobsOf(pid: number): number[] {
  const leaders: number[] = [];
  withProcess(pid, (process, { contains }) => {
    const answer = Buffer.alloc(4);
    for (const [leader, job] of jobs)
      if (contains(process, job, answer) && answer.readInt32LE()) leaders.push(leader);
  });
  return leaders;
}
