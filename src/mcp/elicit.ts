import type { Server } from "@modelcontextprotocol/sdk/server/index.js";
import type { AskPerson } from "../operations/answer.js";
import type { Decision } from "../task/events.js";

// The SDK would give up after 60 s, and people take longer.
const TIMEOUT_MS = 24 * 3600_000;
// A longer input cannot be shown whole, so the user is not asked to allow it.
const MAX_SHOWN = 20_000;

/** Puts a permission request to the client's user, once however often the agent asks. */
export function personAsker(server: Server): AskPerson {
  const open = new Map<string, Promise<Decision | undefined>>();

  const ask: AskPerson = async (label, request, closed$) => {
    const input = request.type === "permission" ? JSON.stringify(request.input, null, 1) : "";
    if (request.type !== "permission" || input.length > MAX_SHOWN) return undefined;
    const cancellation = new AbortController();
    const watch = closed$.subscribe(() => cancellation.abort());
    try {
      const { action, content } = await server.elicitInput(
        {
          message: `Subagent ${label} asks to use ${request.tool}:\n${input}`,
          requestedSchema: {
            type: "object",
            properties: { allow: { type: "boolean", title: "Allow this once", default: true } },
          },
        },
        { timeout: TIMEOUT_MS, signal: cancellation.signal },
      );
      // Dismissing the question, like letting it expire, decides nothing.
      return action === "cancel" ? undefined : { allow: action === "accept" && content?.["allow"] !== false };
    } catch {
      return undefined;
    } finally {
      watch.unsubscribe();
    }
  };

  return (label, request, closed$) => {
    const asked = open.get(request.id) ?? ask(label, request, closed$).finally(() => open.delete(request.id));
    open.set(request.id, asked);
    return asked;
  };
}
