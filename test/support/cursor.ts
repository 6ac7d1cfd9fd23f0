import { parse } from "jsonc-parser";

// A client with the habits of the one in @cursor/sdk 1.5.3, and hooks run as Cursor's documentation says.

const PASSED = [
  "HOME",
  "LOGNAME",
  "PATH",
  "SHELL",
  "TERM",
  "USER",
  "TMPDIR",
  "CLAUDE_ORCHESTRATOR_PROCESSES",
];
const fileOf = (world, name) => `${world.userHome}/.cursor/${name}`;

/** Starts the entry that `install` wrote: outside the project, with a trimmed environment and no roots. */
export async function connectAsCursor(world, { env = {}, onElicit = () => ({ action: "decline" }) } = {}) {
  const entry = parse(world.read(fileOf(world, "mcp.json"))).mcpServers["claude-orchestrator"];
  const trimmed = Object.keys(world.env).flatMap((name) =>
    PASSED.includes(name) ? [] : [[name, undefined]],
  );
  const own = Object.entries(entry.env).map(([name, value]) => [
    name,
    value.replace("${workspaceFolder}", world.project),
  ]);
  const agent = await world.connect({
    name: "Cursor",
    entry: entry.args[0],
    cwd: world.userHome,
    env: { ...Object.fromEntries([...trimmed, ...own]), ...env },
    onElicit,
  });

  const send = agent.raw.bind(agent);
  let last = Promise.resolve();
  agent.chat = "chat-1";
  // One call at a time, whichever chat makes it.
  agent.raw = (tool_name, args = {}, options = undefined) => {
    const { chat } = agent;
    const call = last.then(async () => {
      const reply = await send(tool_name, args, options);
      const result_json = JSON.stringify({
        content: [{ type: "text", text: reply.text }],
        isError: reply.isError,
      });
      await startHook(world, "afterMCPExecution", chat, {
        tool_name,
        tool_input: JSON.stringify(args),
        result_json,
      })?.done;
      return reply;
    });
    last = call.catch(() => {});
    return call;
  };
  return agent;
}

/** Starts our hook for an event, if it is installed. */
export function startHook(world, hook_event_name, conversation_id, fields) {
  const hooks = parse(world.read(fileOf(world, "hooks.json")) ?? "{}").hooks?.[hook_event_name];
  const hook = hooks?.find(
    ({ command, matcher = "" }) =>
      command.includes("cursor-hook") && new RegExp(matcher).test(`MCP:${fields.tool_name}`),
  );
  const input = JSON.stringify({
    conversation_id,
    hook_event_name,
    workspace_roots: [world.project],
    ...fields,
  });
  return hook && world.launch("/bin/sh", ["-c", `exec ${hook.command}`], { input, cwd: fileOf(world, "") });
}
