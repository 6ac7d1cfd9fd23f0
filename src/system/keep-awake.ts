import { filter, ignoreElements, map, NEVER, Observable } from "rxjs";
import type { Platform } from "./platform.js";
import { runProcess, type Command } from "./process/run-process.js";
import { kernel32 } from "./process/windows-job.js";
import { oneLine } from "./text.js";

const CONTINUOUS = 0x80000000;
const SYSTEM_REQUIRED = 0x1;

/** Holds off sleep while `program` runs. */
export const inhibitor = (program: string, platform: Platform = process.platform): Command =>
  platform === "darwin"
    ? { file: "caffeinate", args: ["-i", program] }
    : {
        file: "systemd-inhibit",
        args: ["--what=sleep", "--who=claude-orchestrator", "--why=Tasks are at work", program],
      };

const onWindows$ = new Observable<never>(() => {
  const set = kernel32().func<(flags: number) => number>(
    "uint32_t __stdcall SetThreadExecutionState(uint32_t)",
  );
  set(CONTINUOUS + SYSTEM_REQUIRED);
  return () => void set(CONTINUOUS);
});

/** Keeps the machine from going to sleep by itself while subscribed to. Emits the reason if it cannot. */
export const stayAwake = (marker: string): Observable<string> =>
  process.platform === "win32"
    ? onWindows$
    : // `cat` ends with our end of its pipe, so a crash lets the machine sleep too.
      runProcess(
        { ...inhibitor("cat"), cwd: "/", env: process.env, marker, stdin$: NEVER, end$: NEVER },
        (out$) => out$.pipe(ignoreElements()),
      ).pipe(
        filter((event) => event.type === "exit"),
        map(({ spawnError, stderr }) => spawnError ?? (oneLine(stderr, 300) || "its inhibitor ended")),
      );
