// An MCP server whose one tool asks its client a question, and returns what came of it.
import { createInterface } from "node:readline";

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const QUESTION = {
  message: "Which region?",
  requestedSchema: { type: "object", properties: { region: { type: "string" } } },
};
let call;

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params, result } = JSON.parse(line);
  if (method === "initialize") {
    const serverInfo = { name: "asking", version: "1.0.0" };
    send({
      id,
      result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo },
    });
  } else if (method === "tools/list") {
    send({ id, result: { tools: [{ name: "deploy", inputSchema: { type: "object" } }] } });
  } else if (method === "tools/call") {
    call = id;
    send({ id: "question", method: "elicitation/create", params: QUESTION });
  } else if (id === "question") {
    send({ id: call, result: { content: [{ type: "text", text: `the answer was ${result?.action}` }] } });
  } else if (id !== undefined) {
    send({ id, error: { code: -32601, message: "Method not found" } });
  }
}
