import { concatMap, type Observable } from "rxjs";
import { runShell, type ShellResult, type ShellSpec } from "../process/shell.js";
import { deniedEvents, type TaskEvent } from "../task/events.js";
import { oneLine } from "../task/text.js";
import { confined } from "./confined.js";
import { denialsIn } from "./denials.js";
import type { Sandbox } from "./policy.js";

/** Runs `setup` or a check in the sandbox. What that refused it is reported, and added to the output of a failure. */
export const runConfined = (spec: ShellSpec, sandbox: Sandbox): Observable<TaskEvent | ShellResult> =>
  runShell({ ...spec, wrapper: confined(sandbox, spec.script) }).pipe(
    concatMap((event): (TaskEvent | ShellResult)[] => {
      if (event.type !== "shell_result") return [event];
      const denials = denialsIn(event.output, oneLine(spec.script, 60), sandbox);
      const notes =
        event.code === 0 ? [] : denials.map(({ input, fix }) => `The sandbox denied: ${input}. ${fix}`);
      return [...denials.flatMap(deniedEvents), { ...event, output: [event.output, ...notes].join("\n") }];
    }),
  );
