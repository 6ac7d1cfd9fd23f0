import { setTimeout as sleep } from "node:timers/promises";
import { filter, type Observable } from "rxjs";
import type { TaskStore } from "../store/task-store.js";
import { ceilingFor } from "../task/ceiling.js";
import { type Decision, type InputRequest, log } from "../task/events.js";
import { Refusal } from "../task/failure.js";
import { stricter } from "../task/options.js";
import { labelOf } from "../task/row.js";
import type { TaskState } from "../task/state.js";
import { refuseSubagent } from "./caller.js";
import type { Needs } from "./ports.js";
import { taskIdOf } from "./task-id.js";

// The call must answer before the client's own 60 s; the question stays open beyond it.
const PERSON_MS = 50_000;

export interface Reply {
  allow?: boolean;
  answers?: Record<string, string>;
  message?: string;
}

/** Puts a request to the client's user, until `closed$` fires. Resolves to nothing if they do not decide. */
export type AskPerson = (
  label: string,
  request: InputRequest,
  closed$: Observable<unknown>,
) => Promise<Decision | undefined>;

interface Answered {
  state: TaskState;
  isDeniedByPerson?: boolean;
}

export async function answer(
  needs: Needs<"store" | "settings">,
  taskId: string,
  requestId: string,
  reply: Reply,
  askPerson?: AskPerson,
): Promise<Answered> {
  const { store, settings, caller } = needs;
  const id = taskIdOf(needs, taskId);
  const { requests, ending, spec } = store.state(id);
  const request = ending ? undefined : requests.find((open) => open.id === requestId.trim().toLowerCase());
  if (!request)
    throw new Refusal(
      "invalid_state",
      `Request "${requestId.slice(0, 60)}" of task ${id} is not open: it was answered or withdrawn. get_task_status shows what the task needs now.`,
    );
  refuseSubagent(caller);
  // Under a ceiling, the agent's own word is not enough to allow a request.
  const agentAllows = caller.origin === "agent" && request.type === "permission" && reply.allow;
  if (agentAllows && stricter(ceilingFor(settings.strict(), caller.env), spec.clientCeiling) !== "full")
    return leaveToPerson(store, id, request, askPerson);
  decide(store, id, request, reply);
  return { state: store.state(id) };
}

async function leaveToPerson(
  store: TaskStore,
  id: string,
  request: InputRequest,
  askPerson?: AskPerson,
): Promise<Answered> {
  const isOpen = (): boolean =>
    store.live.get(id)?.state.requests.some((open) => open.id === request.id) ?? false;
  const closed$ = store.change$.pipe(filter((change) => change.id === id && !isOpen()));
  const decided = askPerson?.(labelOf(store.row(id)), request, closed$).then((decision) => {
    if (decision && isOpen() && !store.state(id).ending) decide(store, id, request, decision);
    return decision;
  });
  const decision = decided && (await Promise.race([decided, sleep(PERSON_MS, undefined, { ref: false })]));
  if (!isOpen()) return { state: store.state(id), isDeniedByPerson: decision?.allow === false };
  throw new Refusal(
    "not_permitted",
    `Under max_permission only a person can allow this${askPerson ? ", and they have not decided" : ""}; the request stays open. Ask the user to run "claude-orchestrator answer ${id} ${request.id} --allow" or to use the dashboard. You may deny it.`,
  );
}

function decide(store: TaskStore, id: string, request: InputRequest, reply: Reply): void {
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
