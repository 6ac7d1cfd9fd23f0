// The page's side of its server.
import { plainWords } from "../../client/plain-words.js";
import type { Guard } from "../../task/status.js";
import type { Answers } from "../../wire/answers.js";

export class Refused extends Error {
  constructor(
    message: string,
    readonly guard?: Guard,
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
  const { message, guard } = (await response.json()) as { message: string; guard?: Guard };
  throw new Refused(plainWords(message) || "That cannot be done now.", guard);
}

export const call = <T extends keyof Answers>(tool: T, args: object): Promise<Answers[T]> =>
  post(`call/${tool}`, args);
