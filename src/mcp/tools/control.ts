import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { answer, isRequestOpen, needsPerson, openRequest } from "../../orchestrator/answer.js";
import { steer } from "../../orchestrator/steer.js";
import { stop } from "../../orchestrator/stop.js";
import type { InputRequest } from "../../task/events.js";
import { Refusal } from "../../task/failure.js";
import {
  type Answer,
  type Call,
  CHANGES_ONCE,
  defineTool,
  longText,
  RUNS_A_SUBAGENT,
  taskIdOf,
} from "../tool.js";
import { briefView } from "../views.js";

// The call must answer before the client's own 60 s; the question stays open beyond it.
const PERSON_MS = 50_000;

export const stopTask = defineTool({
  name: "stop_task",
  description: "Stop tasks and every process they started. The conversation stays resumable.",
  annotations: CHANGES_ONCE,
  schema: z.strictObject({
    task_id: z.string().optional(),
    task_ids: z.array(z.string()).min(1).optional(),
    cleanup: z.boolean().optional().describe("Also remove the record"),
    force: z.boolean().optional().describe("With cleanup: discard unmerged work"),
  }),
  answers:
    "`task_id` and `status`, with `removed` after a cleanup; for `task_ids`, those in `tasks`. A task that had ended keeps its status.",
  run: async ({ task_id, task_ids, cleanup, force }, call) => {
    const given = task_ids ?? (task_id === undefined ? [] : [task_id]);
    if (given.length === 0 || (task_ids && task_id !== undefined))
      throw new Refusal("invalid_argument", "Give either task_id or task_ids.");
    const stopped = await stop(call.core, call.caller, [...new Set(given.map((id) => taskIdOf(call, id)))], {
      cleanup,
      force,
    });
    const tasks = stopped.map(({ id, ...rest }) => ({ task_id: id, ...rest }));
    return task_ids ? { tasks } : { ...tasks[0] };
  },
});

export const steerTask = defineTool({
  name: "steer_task",
  description:
    "Give a running or queued task a message, which it reads at its next step. Same task, same process.",
  annotations: RUNS_A_SUBAGENT,
  schema: z.strictObject({
    task_id: z.string(),
    message: longText,
    interrupt: z.boolean().optional().describe("First end the tool that is running"),
  }),
  answers:
    "`task_id`, `status`. Refused once the subagent has finished its turn; the log shows the delivery.",
  run: ({ task_id, message, interrupt = false }, call) =>
    briefView(steer(call.core, call.caller, taskIdOf(call, task_id), message, interrupt)),
});

export const answerTask = defineTool({
  name: "answer_task",
  description:
    "Answer the request of a task that needs_input: allow or deny a tool, or reply to its questions.",
  annotations: RUNS_A_SUBAGENT,
  schema: z.strictObject({
    task_id: z.string(),
    request_id: z.string().describe("request.id"),
    allow: z.boolean().optional(),
    answers: z.record(z.string(), z.string()).optional().describe("Question text to answer"),
    message: longText.optional().describe("Why it is denied; reaches the subagent"),
  }),
  answers:
    "`task_id`, `status`; `note` when a person was asked and denied it. A request that is no longer open is refused.",
  run: ({ task_id, request_id, ...given }, call) => {
    const { core, caller } = call;
    const id = taskIdOf(call, task_id);
    const request = openRequest(core, id, request_id.trim().toLowerCase());
    return needsPerson(core, caller, id, request, given)
      ? leaveToPerson(call, id, request)
      : briefView(answer(core, id, request.id, given));
  },
});

async function leaveToPerson(
  { core, askPerson, signal }: Call,
  id: string,
  request: InputRequest,
): Promise<Answer> {
  const isOpen = (): boolean => isRequestOpen(core, id, request.id);
  const decided = askPerson?.(id, request).then((decision) => {
    if (decision && isOpen()) answer(core, id, request.id, decision);
    return decision;
  });
  const decision =
    decided &&
    (await Promise.race([
      decided,
      sleep(PERSON_MS, undefined, { ref: false, signal }).catch(() => undefined),
    ]).catch(() => undefined));
  if (!isOpen())
    return {
      ...briefView(core.store.state(id)),
      note: decision?.allow === false ? "The user denied it." : undefined,
    };
  throw new Refusal(
    "not_permitted",
    `Under max_permission only a person can allow this${askPerson ? ", and they have not decided" : ""}; the request stays open. Ask the user to run "claude-orchestrator answer ${id} ${request.id} --allow" or to use the dashboard. You may deny it.`,
  );
}
