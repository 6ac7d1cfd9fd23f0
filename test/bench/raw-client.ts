import { createInterface } from "node:readline";
import { insist } from "./measure.js";

/** The least of an MCP client, the same for every server, so that the SDK's own work is in no figure. */
export async function rawClient(world, file, args, options = {}) {
  const server = world.launch(file, args, { ...options, input: null });
  const waiting = new Map();
  let serial = 0;
  createInterface({ input: server.child.stdout }).on("line", (line) => {
    const message = line.startsWith("{") ? JSON.parse(line) : {};
    waiting.get(message.id)?.(message);
  });
  const send = (message) => server.child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const request = async (method, params = {}) => {
    const answer = await Promise.race([
      new Promise((resolve) => (waiting.set(++serial, resolve), send({ id: serial, method, params }))),
      server.done,
    ]);
    insist(answer.result && !answer.result.isError, answer);
    return answer.result;
  };
  await request("initialize", {
    protocolVersion: "2024-11-05",
    capabilities: {},
    clientInfo: { name: "bench", version: "1" },
  });
  send({ method: "notifications/initialized" });
  return {
    request,
    call: async (name, args) => (await request("tools/call", { name, arguments: args })).content[0].text,
    close: () => (server.child.kill(), server.done),
  };
}
