// The page's side of its server.
import type { AnswerTo, ParamsOf, RequestName } from "../../api/requests.js";
import type { Reply, ToolName } from "../../api/tools/index.js";
import { factText, type Action, type Failure } from "../../system/fact.js";

/** Its message is the cause alone: the page has buttons where others are told what to do next. */
export class Refused extends Error {
  constructor(
    message: string,
    readonly next: Action[] = [],
  ) {
    super(message);
  }
}

const SERVER_GONE = "The dashboard's server is gone. Start it again, and open its new address.";

export async function post<T>(path: string, body: object = {}): Promise<T> {
  const response = await fetch(path, { method: "POST", body: JSON.stringify(body) }).catch(() => undefined);
  if (!response || response.status === 401) throw new Refused(SERVER_GONE);
  if (response.ok) return (await response.json()) as T;
  if (response.status !== 409) throw new Refused(await response.text());
  const failure = (await response.json()) as Failure;
  throw new Refused(factText(failure), failure.next);
}

export const call = <Name extends ToolName>(tool: Name, args: object): Promise<Reply<Name>["data"]> =>
  post(`call/${tool}`, args);

export const ask = <Name extends RequestName>(name: Name, params: ParamsOf<Name>): Promise<AnswerTo<Name>> =>
  post(name, params);
