import { setTimeout as sleep } from "node:timers/promises";
import { filter } from "rxjs";
import * as z from "zod";
import { Refusal } from "../../system/failure.js";
import { ceilingFor } from "../../task/ceiling.js";
import { log, type Decision, type InputRequest } from "../../task/events.js";
import { stricter } from "../../task/options.js";
import { labelOf } from "../../task/row.js";
import { statusOf } from "../../task/state.js";
import type { TaskStore } from "../../task/store/task-store.js";
import { brief, optional, text } from "../answers.js";
import { refuseSubagent } from "../caller.js";
import type { AskPerson } from "../elicit.js";
import { taskIdOf } from "../identify.js";
import { defineTool, longText, RUNS_A_SUBAGENT } from "../tool.js";

// The call must answer before the client's own 60 s; the question stays open beyond it.
const PERSON_MS = 50_000;

interface Reply {
  allow?: boolean;
  answers?: Record<string, string>;
  message?: string;
}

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
  answer: brief
    .extend(optional({ note: text.describe("when a person was asked and denied it") }))
    .describe("A request that is no longer open is refused."),
  async run({ task_id, request_id, ...reply }, call) {
    const { store, settings, caller } = call;
    const id = taskIdOf(call, task_id);
    const { requests, ending, spec } = store.state(id);
    const request = ending ? undefined : requests.find((open) => open.id === request_id.trim().toLowerCase());
    if (!request)
      throw new Refusal(
        "invalid_state",
        `Request "${request_id.slice(0, 60)}" of task ${id} is not open: it was answered or withdrawn.`,
        { next: [{ do: "status" }] },
      );
    refuseSubagent(caller);
    // Under a ceiling, the agent's own word is not enough to allow a request.
    const agentAllows = caller.origin === "agent" && request.type === "permission" && reply.allow;
    const needsPerson =
      agentAllows && stricter(ceilingFor(settings.strict(), caller.env), spec.clientCeiling) !== "full";
    const decision = needsPerson
      ? await leaveToPerson(store, id, request, call.askPerson)
      : decide(store, id, request, reply);
    return { task_id: id, status: statusOf(store.state(id)), isDeniedByPerson: decision?.allow === false };
  },
  present: ({ task_id, status, isDeniedByPerson }) => ({
    task_id,
    status,
    note: isDeniedByPerson ? "The user denied it." : undefined,
  }),
});

async function leaveToPerson(
  store: TaskStore,
  id: string,
  request: InputRequest,
  askPerson?: AskPerson,
): Promise<Decision | undefined> {
  const isOpen = (): boolean =>
    store.live.get(id)?.state.requests.some((open) => open.id === request.id) ?? false;
  const closed$ = store.change$.pipe(filter((change) => change.id === id && !isOpen()));
  const decided = askPerson?.(labelOf(store.row(id)), request, closed$).then((decision) => {
    if (decision && isOpen() && !store.state(id).ending) decide(store, id, request, decision);
    return decision;
  });
  const decision = decided && (await Promise.race([decided, sleep(PERSON_MS, undefined, { ref: false })]));
  if (!isOpen()) return decision;
  throw new Refusal(
    "not_permitted",
    `Under max_permission only a person can allow this${askPerson ? ", and they have not decided" : ""}; the request stays open. Ask the user to run "claude-orchestrator answer ${id} ${request.id} --allow" or to use the dashboard. You may deny it.`,
  );
}

function decide(store: TaskStore, id: string, request: InputRequest, reply: Reply): undefined {
  const decision =
    request.type === "question" ? replyTo(request.questions, reply) : rulingOn(request.tool, reply);
  const what = request.type === "question" ? "its question" : request.tool;
  const note = decision.answers
    ? `answered: ${Object.values(decision.answers).join("; ")}`
    : `${decision.allow ? "allowed" : "denied"} ${what}`;
  store.emit(id, log(note));
  store.emit(id, { type: "answered", id: request.id, decision });
}

function rulingOn(tool: string, { allow, message }: Reply): Decision {
  if (allow === undefined)
    throw new Refusal(
      "invalid_argument",
      `The request is for permission to use ${tool}. Pass allow: true or false.`,
    );
  return { allow, message };
}

function replyTo(questions: unknown[], { allow, answers = {}, message }: Reply): Decision {
  if (allow === false)
    return { allow, message: message ?? "No answer is available. Use your best judgement." };
  const asked = questions.map((item) => ({ question: "", header: "", ...(item as object) }));
  const given = Object.entries(answers).map(([key, value]): [string | undefined, string] => [
    asked.find(({ question, header }) =>
      [question, header].some((text) => text.trim().toLowerCase() === key.trim().toLowerCase()),
    )?.question,
    value,
  ]);
  if (given.length === 0 || given.some(([question]) => question === undefined)) {
    const example = JSON.stringify(Object.fromEntries(asked.map(({ question }) => [question, "…"])));
    throw new Refusal(
      "invalid_argument",
      `The request is a question. Pass answers keyed by each question's text: ${example.slice(0, 2000)}`,
    );
  }
  return { allow: true, answers: Object.fromEntries(given) as Record<string, string> };
}
