// Cursor runs this after our MCP calls and at the end of every turn, so it loads next to nothing.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { WATCHED } from "../api/protocol.js";
import { homePath } from "../system/home.js";
import { orNothing } from "../system/or-nothing.js";
import { Chat, type Sighting } from "./chat.js";

const oneOf = (tools: string): RegExp => new RegExp(`(^|[^a-z])(${tools})$`);
const [STARTS, WAITS, SHOWS] = [oneOf(WATCHED.starts), oneOf(WATCHED.waits), oneOf(WATCHED.shows)];

const ENDED_STATE = /^(failed|look|ready|landed|done)$/;

type Fields = Record<string, unknown>;

const parsed = (text: string): unknown => orNothing((): unknown => JSON.parse(text.replace(/^\uFEFF/, "")));

/** The tasks that an answer is about, however it is wrapped. What a subagent wrote is in other fields, and is not read. */
function sightingsIn(value: unknown): Sighting[] {
  if (typeof value === "string") return sightingsIn(/^\s*[[{]/.test(value) ? parsed(value) : undefined);
  if (Array.isArray(value)) return value.flatMap(sightingsIn);
  if (typeof value !== "object" || !value) return [];
  const { task_id, state, request, resumed_from, ...rest } = value as Fields;
  // A report's row has a state and no status, and a new landing has neither.
  if (typeof state === "string")
    return ENDED_STATE.test(state) ? [{ task_id: String(task_id), status: "completed" }] : [];
  const { status = "queued" } = rest;
  if (typeof task_id !== "string")
    return ["result", "success", "content", "text", "tasks", "landing"].flatMap((name) =>
      sightingsIn(rest[name]),
    );
  const replaced = typeof resumed_from === "string" ? [{ task_id: resumed_from, status: "stopped" }] : [];
  return [...replaced, { task_id, status: String(status), request: request as Sighting["request"] }];
}

function afterCall(home: string, chat: Chat, { tool_name, tool_input, result_json }: Fields): void {
  const tool = String(tool_name);
  if (![STARTS, WAITS, SHOWS].some((pattern) => pattern.test(tool))) return;
  // Another server may have a tool of the same name.
  const ours = sightingsIn(result_json).filter(
    ({ task_id }) => /^t[0-9a-f]{7}$/.test(task_id) && existsSync(join(home, "tasks", `${task_id}.ndjson`)),
  );
  const pending = chat.pending();
  // A wait that names no task is for all of the project's, other chats' too.
  const isOwn = ({ task_id }: Sighting): boolean =>
    STARTS.test(tool) ||
    pending.has(task_id) ||
    (WAITS.test(tool) && JSON.stringify(tool_input ?? "").includes(task_id));
  chat.note(ours.filter(isOwn));
}

export async function hook(namedHome: string | undefined): Promise<void> {
  if (namedHome) process.env["CLAUDE_ORCHESTRATOR_HOME"] = namedHome;
  const chunks: Buffer[] = [];
  for await (const chunk of process.stdin) chunks.push(chunk as Buffer);
  const input = (parsed(Buffer.concat(chunks).toString()) ?? {}) as Fields;
  const { conversation_id: id, hook_event_name: event, status } = input;
  try {
    const chat = typeof id === "string" && id ? new Chat(homePath(), id) : undefined;
    if (chat && event === "afterMCPExecution") afterCall(homePath(), chat, input);
    if (chat && event === "stop" && chat.pending().size > 0) {
      // Also after an abort, which ends the wait of an earlier turn.
      const isOurTurn = chat.claim();
      if (status === "completed" && (await (await import("./wake.js")).wake(chat, isOurTurn))) return;
    }
  } catch (error) {
    // The tasks go on, and the chat's next stop tries again.
    console.error(`claude-orchestrator: ${String(error)}`);
  }
  process.stdout.write("{}\n");
}
