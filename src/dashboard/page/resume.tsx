import type { JSX } from "preact";
import { plainWords } from "../../client/plain-words.js";
import { plural } from "../../task/wording.js";
import type { DeskRow } from "../../wire/desk.js";
import type { Resumed } from "../../wire/resources.js";
import { Button, Outcome } from "./parts.js";
import { post } from "./server.js";
import { useAction } from "./use-action.js";

export async function resume(task_ids: string[]): Promise<Resumed> {
  const resumed = await post<Resumed>("resume", { task_ids });
  const [refused] = resumed.refused;
  if (refused)
    throw new Error(
      `${plural(resumed.tasks.length, "task")} resumed, but not ${refused.task_id}: ${plainWords(refused.error.message)}`,
    );
  return resumed;
}

export function ResumeAll({ rows }: { rows: DeskRow[] }): JSX.Element | null {
  const { act, isBusy, outcome } = useAction();
  const ids = rows.filter(({ status }) => status === "interrupted").map(({ task_id }) => task_id);
  if (ids.length === 0) return null;
  const resumeAll = (): void => act(async () => void (await resume(ids)));
  return (
    <div class="bar">
      <span class="grow">The daemon or the machine went down under {plural(ids.length, "task")}.</span>
      <Button kind="primary" isOff={isBusy} onClick={resumeAll}>
        Resume all
      </Button>
      <Outcome outcome={outcome} />
    </div>
  );
}
