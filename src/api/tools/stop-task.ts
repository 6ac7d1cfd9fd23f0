import * as z from "zod";
import type { Fact } from "../../system/fact.js";
import { Refusal } from "../../system/failure.js";
import type { Status } from "../../task/status.js";
import { brief, optional, text } from "../answers.js";
import { refuseSubagent } from "../caller.js";
import { lossesOf } from "../changes/losses.js";
import { refuseUnreadable, removeRecord } from "../changes/remove.js";
import { halt } from "../halt.js";
import { conversationNamed, taskIdOf, taskNamed } from "../identify.js";
import { CHANGES_ONCE, defineTool, type Call } from "../tool.js";
import { inWords } from "../words.js";

// Most processes are gone by then, so that the next call finds the task whole; a stubborn one delays nobody.
const PROMPT_END_MS = 300;

export interface Stopped {
  task_id: string;
  status: Status;
  removed?: boolean;
  note?: Fact;
}

const stopped = brief.extend(optional({ removed: z.boolean().describe("after a cleanup"), note: text }));

export const stopTask = defineTool({
  name: "stop_task",
  description: "Stop tasks and every process they started. The conversation stays resumable.",
  annotations: CHANGES_ONCE,
  schema: z.strictObject({
    task_id: z.string().optional(),
    task_ids: z.array(z.string()).min(1).optional(),
    cleanup: z.boolean().optional().describe("Also remove the record"),
    force: z.boolean().optional().describe("With cleanup: even if work is lost"),
  }),
  answer: stopped
    .partial()
    .extend(optional({ tasks: z.array(stopped).describe("in place of those, for `task_ids`") }))
    .describe("A task that had ended keeps its status."),
  async run({ task_id, task_ids, ...request }, call) {
    const given = task_ids ?? (task_id === undefined ? [] : [task_id]);
    if (given.length === 0 || (task_ids && task_id !== undefined))
      throw new Refusal("invalid_argument", "Give either task_id or task_ids.");
    return { tasks: await stop(call, given, request) };
  },
  present: ({ tasks }, { task_ids }) =>
    task_ids ? { tasks: tasks.map(inWords) } : { ...tasks.map(inWords)[0] },
});

async function stop(needs: Call, taskIds: string[], { cleanup = false, force = false }): Promise<Stopped[]> {
  const { store, caller } = needs;
  refuseSubagent(caller);
  const ids = [...new Set(taskIds.map((id) => taskNamed(needs, id).id))];
  // A name stands for a conversation. Without its newest task, an earlier failure would look open again.
  const named = taskIds
    .filter((given) => cleanup && !taskIdOf(needs, given).startsWith(given.trim().toLowerCase()))
    .flatMap((name) => conversationNamed(needs, name).tasks);
  const earlier = named.filter(({ id }) => !ids.includes(id)).reverse();
  const all = [...ids, ...earlier.map(({ id }) => id)];
  if (cleanup) all.forEach((id) => refuseUnreadable(store, id));
  for await (const { cause, next } of lossesOf(needs, cleanup && !force ? all : []))
    throw new Refusal("invalid_state", `${cause}, so nothing was stopped or removed.`, { next });

  await halt(store, all, cleanup ? undefined : PROMPT_END_MS);
  const answers: Stopped[] = ids.map((id) => ({
    task_id: id,
    status: store.live.get(id)?.state.ending?.status ?? store.rows.get(id)?.status ?? "stopped",
  }));
  if (!cleanup) return answers;
  for (const answer of answers) {
    answer.removed = await removeRecord(needs, answer.task_id, caller.env, force);
    if (!answer.removed)
      answer.note = {
        code: "kept",
        cause: "Kept: it has unmerged work, or is still ending.",
        next: [{ do: "merge" }, { do: "discard" }],
      };
  }
  for (const { id, conversation } of earlier)
    if (store.rows.conversation(conversation)?.newest.id === id)
      await removeRecord(needs, id, caller.env, force);
  return answers;
}
