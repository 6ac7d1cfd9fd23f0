import { ceilingFor } from "../settings/ceiling.js";
import { type Decision, type InputRequest, log } from "../task/events.js";
import { Refusal } from "../task/failure.js";
import { stricter } from "../task/options.js";
import type { TaskState } from "../task/state.js";
import { type Caller, refuseSubagent } from "./caller.js";
import type { Core } from "./core.js";

export interface Answer {
  allow?: boolean;
  answers?: Record<string, string>;
  message?: string;
}

export const isRequestOpen = ({ store }: Core, id: string, requestId: string): boolean =>
  store.live.get(id)?.state.requests.some((open) => open.id === requestId) ?? false;

export function openRequest({ store }: Core, id: string, requestId: string): InputRequest {
  const { requests, ending } = store.state(id);
  const request = ending ? undefined : requests.find((open) => open.id === requestId);
  if (request) return request;
  throw new Refusal(
    "invalid_state",
    `Request "${requestId.slice(0, 60)}" of task ${id} is not open: it was answered or withdrawn. get_task_status shows what the task needs now.`,
  );
}

/** Under a ceiling, the agent's own word is not enough to allow a request. */
export function needsPerson(
  core: Core,
  caller: Caller,
  id: string,
  request: InputRequest,
  { allow }: Answer,
): boolean {
  refuseSubagent(core, caller);
  if (caller.origin === "person" || request.type === "question" || !allow) return false;
  return (
    stricter(ceilingFor(core.settings.strict(), caller.env), core.store.state(id).spec.clientCeiling) !==
    "full"
  );
}

export function answer(core: Core, id: string, requestId: string, given: Answer): TaskState {
  const request = openRequest(core, id, requestId);
  const decision =
    request.type === "question" ? replyTo(request.questions, given) : rulingOn(request.tool, given);
  const what = request.type === "question" ? "its question" : request.tool;
  const note = decision.answers
    ? `answered: ${Object.values(decision.answers).join("; ")}`
    : `${decision.allow ? "allowed" : "denied"} ${what}`;
  core.store.emit(id, log(note));
  core.store.emit(id, { type: "answered", id: requestId, decision });
  return core.store.state(id);
}

function rulingOn(tool: string, { allow, message }: Answer): Decision {
  if (allow === undefined)
    throw new Refusal(
      "invalid_argument",
      `The request is for permission to use ${tool}. Pass allow: true or false.`,
    );
  return { allow, message };
}

function replyTo(questions: unknown[], { allow, answers = {}, message }: Answer): Decision {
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
