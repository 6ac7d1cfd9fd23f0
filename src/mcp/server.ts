import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import {
  CallToolRequestSchema,
  ListToolsRequestSchema,
  RootsListChangedNotificationSchema,
  type CallToolResult,
} from "@modelcontextprotocol/sdk/types.js";
import type { jsonSchemaValidator } from "@modelcontextprotocol/sdk/validation";
import * as z from "zod";
import type { Operations } from "../operations/operations.js";
import type { Origin } from "../task/events.js";
import { Refusal, toFailure, Untrusted } from "../task/failure.js";
import { clip } from "../task/text.js";
import { isCursor } from "../wire/cursor.js";
import { ATTACH_METHOD } from "../wire/resources.js";
import { withinLimit } from "./answer-size.js";
import { personAsker, trustAsker } from "./elicit.js";
import { servePerson } from "./person-requests.js";
import { serveResources } from "./resources.js";
import { TOOL_LIST } from "./tool-list.js";
import type { Call } from "./tool.js";
import { TOOLS } from "./tools/index.js";

const ROOTS_MS = 3000;

// Our one form has one field, which `askToAllow` checks. The SDK's own validator is left out of the bundle.
const NO_VALIDATOR: jsonSchemaValidator = {
  getValidator: () => (input) => ({ valid: true, data: input as never, errorMessage: undefined }),
};
// Looser than the SDK's: some editors send a root as a plain path.
const rootsAnswer = z.object({ roots: z.array(z.object({ uri: z.string() })) });
const attachRequest = z.object({
  method: z.literal(ATTACH_METHOD),
  params: z.object({ task_id: z.string(), stop: z.boolean() }),
});

export interface ServerPorts {
  version: string;
  origin: Origin;
  /** The operations for this client, given its first MCP root. */
  operationsFor: (root: string | undefined) => Promise<Operations>;
  instructions?: string;
  log: (line: string) => void;
}

/** One connection's MCP server. */
export function createServer({ version, origin, instructions, operationsFor, log }: ServerPorts): Server {
  const server = new Server(
    { name: "claude-orchestrator", version },
    {
      capabilities: { tools: {}, resources: { subscribe: true } },
      instructions,
      jsonSchemaValidator: NO_VALIDATOR,
    },
  );
  const releases: (() => void)[] = [];
  let known: Promise<Operations> | undefined;

  const firstRoot = async (): Promise<string | undefined> => {
    if (!server.getClientCapabilities()?.roots) return undefined;
    const answer = await server
      .request({ method: "roots/list" }, rootsAnswer, { timeout: ROOTS_MS })
      .catch(() => undefined);
    return answer?.roots[0]?.uri;
  };
  const identify = (): Promise<Operations> => (known = firstRoot().then(operationsFor));
  const operations = (): Promise<Operations> => known ?? identify();
  server.oninitialized = () => void operations();
  server.setNotificationHandler(RootsListChangedNotificationSchema, () => void identify());

  const subscriptions = serveResources(server, origin, operations);
  if (origin === "person") servePerson(server, operations);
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
    return callTool(params.name, params.arguments ?? {}, log, {
      operations: await operations(),
      origin,
      isCursor: isCursor(server.getClientVersion()?.name),
      signal,
      progress,
      ...(canAsk && askers),
    });
  });
  server.setRequestHandler(attachRequest, async ({ params }, { signal }) => {
    const { attachment, release } = await (await operations()).attach(params.task_id, params.stop);
    if (signal.aborted) release?.();
    else if (release) releases.push(release);
    return attachment;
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
  log: ServerPorts["log"],
  call: Call,
): Promise<CallToolResult> {
  const reply = (answer: object): CallToolResult => ({
    content: [{ type: "text", text: JSON.stringify(answer) }],
  });
  try {
    const tool = TOOLS.find((known) => known.name === name);
    if (!tool)
      throw new Refusal(
        "invalid_argument",
        `There is no tool "${clip(name, 60)}". The tools are ${TOOLS.map((known) => known.name).join(", ")}.`,
      );
    return reply(withinLimit(call.operations, await tool.call(input, call)));
  } catch (error) {
    if (error instanceof Untrusted && (await call.askTrust?.(error.file))) {
      call.operations.trust(error.file.path, error.file.digest);
      // A client that has given up would never hear of the tasks.
      if (!call.signal.aborted) return callTool(name, input, log, call);
    }
    if (!(error instanceof Refusal))
      log(`${name} failed: ${error instanceof Error ? error.stack : String(error)}`);
    const failure = toFailure(error, "invalid_state");
    return { ...reply({ error: { ...failure, message: clip(failure.message, 3500) } }), isError: true };
  }
}
