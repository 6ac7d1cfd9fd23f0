import type { Server } from "@modelcontextprotocol/sdk/server/index.js";
import type { Observable } from "rxjs";
import type { Untrusted } from "../system/failure.js";
import type { Decision, InputRequest } from "../task/events.js";
import { isCursor } from "./protocol.js";

// The SDK would give up after 60 s, and people take longer.
const TIMEOUT_MS = 24 * 3600_000;
// A longer text cannot be shown whole, so the user is not asked to allow it.
const MAX_SHOWN = 20_000;

// Cursor declines at once when it has no dialog to show. Nobody reads a request that fast.
const READING_MS = 2000;

/** Dismissing the question, like letting it expire, decides nothing. */
async function askToAllow(
  server: Server,
  question: string,
  shown: string,
  title: string,
  signal?: AbortSignal,
): Promise<boolean | undefined> {
  if (shown.length > MAX_SHOWN) return undefined;
  const askedAt = performance.now();
  try {
    const { action, content } = await server.elicitInput(
      {
        message: `${question}\n${shown}`,
        requestedSchema: { type: "object", properties: { allow: { type: "boolean", title, default: true } } },
      },
      { timeout: TIMEOUT_MS, signal },
    );
    const { allow = true } = content ?? {};
    if (action === "accept") return typeof allow === "boolean" ? allow : undefined;
    const isAutomatic = isCursor(server.getClientVersion()?.name) && performance.now() - askedAt < READING_MS;
    return action === "cancel" || isAutomatic ? undefined : false;
  } catch {
    return undefined;
  }
}

/** Shares one open question among all who ask it. */
function onceAtATime<T>(): (key: string, ask: () => Promise<T>) => Promise<T> {
  const open = new Map<string, Promise<T>>();
  return (key, ask) => {
    const asked = open.get(key) ?? ask().finally(() => open.delete(key));
    open.set(key, asked);
    return asked;
  };
}

/** Puts a request to the client's user, until `closed$` fires. Resolves to nothing if they do not decide. */
export type AskPerson = (
  label: string,
  request: InputRequest,
  closed$: Observable<unknown>,
) => Promise<Decision | undefined>;

/** Puts a permission request to the client's user, once however often the agent asks. */
export function personAsker(server: Server): AskPerson {
  const once = onceAtATime<Decision | undefined>();
  return (label, request, closed$) =>
    once(request.id, async () => {
      if (request.type !== "permission") return undefined;
      const cancellation = new AbortController();
      const watch = closed$.subscribe(() => cancellation.abort());
      const input = JSON.stringify(request.input, null, 1);
      const allow = await askToAllow(
        server,
        `Subagent ${label} asks to use ${request.tool}:`,
        input,
        "Allow this once",
        cancellation.signal,
      );
      watch.unsubscribe();
      return allow === undefined ? undefined : { allow };
    });
}

export type AskTrust = (file: Untrusted["file"]) => Promise<boolean | undefined>;

export function trustAsker(server: Server): AskTrust {
  const once = onceAtATime<boolean | undefined>();
  return ({ path, digest, lines }) =>
    once(path + digest, () =>
      askToAllow(
        server,
        `Trust ${path}? Its commands would run on your machine, unasked, for each task:`,
        lines.join("\n"),
        "Trust this file as it is now",
      ),
    );
}
