import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import {
  CallToolRequestSchema,
  ListToolsRequestSchema,
  RootsListChangedNotificationSchema,
  type CallToolResult,
} from "@modelcontextprotocol/sdk/types.js";
import type { jsonSchemaValidator } from "@modelcontextprotocol/sdk/validation";
import * as z from "zod";
import { Refusal, toFailure, Untrusted } from "../system/failure.js";
import { clip } from "../system/text.js";
import type { Origin } from "../task/events.js";
import { withinLimit } from "./answer-size.js";
import { personAsker, trustAsker } from "./elicit.js";
import type { Needs, Ports } from "./ports.js";
import { DATA_KEY, isCursor } from "./protocol.js";
import { serveRequests } from "./requests.js";
import { serveResources } from "./resources.js";
import { trust } from "./start/project-defaults.js";
import { TOOL_LIST } from "./tool-list.js";
import type { Call } from "./tool.js";
import { TOOLS } from "./tools/index.js";
import { errorOf } from "./words.js";

const ROOTS_MS = 3000;

// Our one form has one field, which `askToAllow` checks. The SDK's own validator is left out of the bundle.
const NO_VALIDATOR: jsonSchemaValidator = {
  getValidator: () => (input) => ({ valid: true, data: input as never, errorMessage: undefined }),
};
// Looser than the SDK's: some editors send a root as a plain path.
const rootsAnswer = z.object({ roots: z.array(z.object({ uri: z.string() })) });

type Client = Needs<keyof Ports>;

interface ServerPorts {
  version: string;
  origin: Origin;
  /** The daemon's parts and who this client is, given its first MCP root. */
  clientAt: (root: string | undefined) => Promise<Client>;
  instructions?: string;
}

/** One connection's MCP server. */
export function createServer({ version, origin, instructions, clientAt }: ServerPorts): Server {
  const server = new Server(
    { name: "claude-orchestrator", version },
    {
      capabilities: { tools: {}, resources: { subscribe: true } },
      instructions,
      jsonSchemaValidator: NO_VALIDATOR,
    },
  );
  const releases: (() => void)[] = [];
  let known: Promise<Client> | undefined;

  const firstRoot = async (): Promise<string | undefined> => {
    if (!server.getClientCapabilities()?.roots) return undefined;
    const answer = await server
      .request({ method: "roots/list" }, rootsAnswer, { timeout: ROOTS_MS })
      .catch(() => undefined);
    return answer?.roots[0]?.uri;
  };
  const identify = (): Promise<Client> => (known = firstRoot().then(clientAt));
  const client = (): Promise<Client> => known ?? identify();
  server.oninitialized = () => void client();
  server.setNotificationHandler(RootsListChangedNotificationSchema, () => void identify());

  const subscriptions = serveResources(server, origin, client);
  if (origin === "person")
    serveRequests(server, async () => ({
      ...(await client()),
      onClose: (release) => releases.push(release),
    }));
  const askers = { askPerson: personAsker(server), askTrust: trustAsker(server) };
  server.setRequestHandler(ListToolsRequestSchema, () => TOOL_LIST);
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal, sendNotification }) => {
    const progressToken = params._meta?.progressToken;
    let count = 0;
    const progress = (message: string): void => {
      if (progressToken !== undefined)
        sendNotification({
          method: "notifications/progress",
          params: { progressToken, progress: ++count, message },
        }).catch(() => undefined);
    };
    const canAsk = server.getClientCapabilities()?.elicitation !== undefined;
    const { answer, data, isError } = await callTool(params.name, params.arguments ?? {}, {
      ...(await client()),
      isCursor: isCursor(server.getClientVersion()?.name),
      signal,
      progress,
      ...(canAsk && askers),
    });
    const result: CallToolResult = { content: [{ type: "text", text: JSON.stringify(answer) }], isError };
    return origin === "person" && params._meta?.[DATA_KEY]
      ? { ...result, structuredContent: { ...data } }
      : result;
  });
  server.onclose = () => {
    subscriptions.forEach((subscription) => subscription.unsubscribe());
    releases.splice(0).forEach((release) => release());
  };
  return server;
}

async function callTool(
  name: string,
  input: unknown,
  call: Call,
): Promise<{ answer: object; data: object; isError?: true }> {
  try {
    const tool = TOOLS.find((known) => known.name === name);
    if (!tool)
      throw new Refusal(
        "invalid_argument",
        `There is no tool "${clip(name, 60)}". The tools are ${TOOLS.map((known) => known.name).join(", ")}.`,
      );
    const { data, answer } = await tool.call(input, call);
    return { data, answer: withinLimit(call.store, answer) };
  } catch (error) {
    if (error instanceof Untrusted && (await call.askTrust?.(error.file))) {
      trust(call, error.file.path, error.file.digest);
      // A client that has given up would never hear of the tasks.
      if (!call.signal.aborted) return callTool(name, input, call);
    }
    if (!(error instanceof Refusal))
      call.log(`${name} failed: ${error instanceof Error ? error.stack : String(error)}`);
    const failure = toFailure(error, "invalid_state");
    return { data: { error: failure }, answer: { error: errorOf(failure) }, isError: true };
  }
}
