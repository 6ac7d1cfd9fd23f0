import type { JSX } from "preact";
import type { ConversationView } from "../../api/conversation-view.js";
import type { Resumed } from "../../api/start/resume.js";
import { factText } from "../../system/fact.js";
import { plural } from "../../system/text.js";
import { isOffered } from "./groups.js";
import { ActionButton } from "./parts.js";
import { ask } from "./server.js";

export async function resume(task_ids: string[]): Promise<Resumed> {
  const resumed = await ask("resume", { task_ids });
  const [refused] = resumed.refused;
  if (refused)
    throw new Error(
      `${plural(resumed.tasks.length, "task")} resumed, but not ${refused.task_id}: ${factText(refused.error)}`,
    );
  return resumed;
}

export function ResumeAll({ rows }: { rows: ConversationView[] }): JSX.Element | null {
  const ids = rows.filter((row) => isOffered(row, "resume")).map(({ task_id }) => task_id);
  if (ids.length === 0) return null;
  return (
    <div class="bar">
      <span class="grow">The daemon or the machine went down under {plural(ids.length, "task")}.</span>
      <ActionButton kind="primary" work={async () => void (await resume(ids))}>
        Resume all
      </ActionButton>
    </div>
  );
}
