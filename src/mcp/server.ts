import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import {
  CallToolRequestSchema,
  type CallToolResult,
  ListToolsRequestSchema,
  RootsListChangedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";
import { z } from "zod";
import { attach } from "../orchestrator/attach.js";
import { type Caller, isSubagent } from "../orchestrator/caller.js";
import type { Core } from "../orchestrator/core.js";
import { type Client, identify } from "../orchestrator/project.js";
import { Refusal, toFailure } from "../task/failure.js";
import { clip } from "../task/text.js";
import { ATTACH_METHOD } from "../wire/resources.js";
import { withinLimit } from "./answer-size.js";
import { personAsker } from "./elicit.js";
import { serveResources } from "./resources.js";
import { type Call, taskIdOf } from "./tool.js";
import { TOOLS } from "./tools/index.js";

const INSTRUCTIONS =
  "Hands coding work to Claude CLI subagents that run in the background at the user's cost. A subagent sees nothing of this chat: " +
  'give it the whole context. Dispatch independent work together, with isolation "worktree" and a verify command when it edits files; ' +
  "then wait_for_tasks (do not poll) and merge_task. Only status completed is a success. Tasks outlive this session.";

const ROOTS_MS = 3000;
const TOOL_LIST = {
  tools: TOOLS.map(({ name, description, inputSchema, annotations }) => ({
    name,
    description,
    inputSchema,
    annotations,
  })),
};
// Shared, since making one costs more than the rest of a handshake.
const jsonSchemaValidator = new AjvJsonSchemaValidator();
// Looser than the SDK's: some editors send a root as a plain path.
const rootsAnswer = z.object({ roots: z.array(z.object({ uri: z.string() })) });
const attachRequest = z.object({
  method: z.literal(ATTACH_METHOD),
  params: z.object({ task_id: z.string(), stop: z.boolean() }),
});

/** One connection's MCP server. */
export function createServer(core: Core, client: Client, version: string): Server {
  const server = new Server(
    { name: "claude-orchestrator", version },
    {
      capabilities: { tools: {}, resources: { subscribe: true } },
      instructions: INSTRUCTIONS,
      jsonSchemaValidator,
    },
  );
  const releases: (() => void)[] = [];
  let known: Promise<Caller> | undefined;

  const firstRoot = async (): Promise<string | undefined> => {
    if (!server.getClientCapabilities()?.roots) return undefined;
    const answer = await server
      .request({ method: "roots/list" }, rootsAnswer, { timeout: ROOTS_MS })
      .catch(() => undefined);
    return answer?.roots[0]?.uri;
  };
  const meet = async (): Promise<Caller> => {
    const found = identify(core, client, await firstRoot());
    if (core.queue.hasOrphans && !isSubagent(core, found)) core.queue.adopt(found.project, found.env);
    return found;
  };
  const caller = (): Promise<Caller> => (known ??= meet());
  server.oninitialized = () => void caller();
  server.setNotificationHandler(RootsListChangedNotificationSchema, () => void (known = meet()));

  const subscriptions = serveResources(server, core, caller);
  const askPerson = personAsker(server, core);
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
    return callTool(params.name, params.arguments ?? {}, {
      core,
      caller: await caller(),
      signal,
      progress,
      askPerson: canAsk ? askPerson : undefined,
    });
  });
  server.setRequestHandler(attachRequest, async ({ params }, { signal }) => {
    const who = await caller();
    const { attachment, release } = await attach(
      core,
      who,
      taskIdOf({ core, caller: who }, params.task_id),
      params.stop,
    );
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

async function callTool(name: string, input: unknown, call: Call): Promise<CallToolResult> {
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
    return reply(withinLimit(call.core, await tool.call(input, call)));
  } catch (error) {
    if (!(error instanceof Refusal))
      call.core.log(`${name} failed: ${error instanceof Error ? error.stack : String(error)}`);
    const { code, message } = toFailure(error, "invalid_state");
    return { ...reply({ error: { code, message: clip(message, 3500) } }), isError: true };
  }
}
