import { randomBytes } from "node:crypto";
import type { Failure } from "../system/fact.js";
import { oneLine } from "../system/text.js";
import {
  deniedEvents,
  log,
  warning,
  type Decision,
  type InputRequest,
  type Message,
  type TaskEvent,
} from "../task/events.js";
import { givingUp } from "../task/give-up.js";
import type { Overage } from "../task/ports.js";
import type { CliEvent, CliResult, ToolRequest } from "./cli-event.js";
import { afterAnswer, afterStep, usageLine, type Readings } from "./cost.js";
import {
  asPlainText,
  decisionLine,
  hookAnswerLine,
  hooksLine,
  interruptLine,
  listRulesLine,
  refusalLine,
  userLine,
} from "./input-lines.js";
import type { Launch } from "./launch.js";
import { WRITE_HOOK, writeOutside } from "./own-folder.js";
import { decideToolRequest, isRestricted, QUESTION_TOOL } from "./permissions.js";
import { sandboxObjection } from "./sandboxed.js";
import { describeTool, subjectOf } from "./tools.js";
import { unsupportedFeatures } from "./version.js";

export type Outgoing =
  /** The first message of a process, and the steering that is sent in it. */
  | { type: "opening"; id: string; parts: string[]; carries: Message[] }
  | { type: "steered"; message: Message }
  | { type: "answered"; id: string; decision: Decision }
  /** The process is about to be ended, so ask for its cost. */
  | { type: "last_call" };

/** The state of the stream-json protocol with one CLI process. */
export interface Exchange {
  /** A turn is under way, or the first is yet to come. */
  busy: boolean;
  begun: boolean;
  /** Stdin is open. */
  open: boolean;
  carried: Message[];
  /** Sent, and not yet read by the model. */
  unread: Message[];
  requests: Record<string, ToolRequest>;
  background: string[];
  result?: CliResult;
  turns: number;
  compacted: boolean;
  goalAbandoned: boolean;
  /**
   * The subagent has given up, and read no steering since. What a goal or a hook makes it say afterwards is
   * ignored.
   */
  gaveUp?: Failure;
  readings: Readings;
  /** The answer to our last request for the cost. `short`: the CLI may have spent more than it said. */
  lastReading?: "awaited" | "whole" | "short";
}

/** The exchange after one input, with the events and the lines for stdin that the input causes. */
export interface Transition {
  exchange: Exchange;
  events?: (TaskEvent | Overage)[];
  lines?: string[];
}

export const NEW_EXCHANGE: Exchange = {
  busy: true,
  begun: false,
  open: true,
  carried: [],
  unread: [],
  requests: {},
  background: [],
  turns: 0,
  compacted: false,
  goalAbandoned: false,
  readings: "idle",
};

export function advance(exchange: Exchange, input: CliEvent | Outgoing, launch: Launch): Transition {
  switch (input.type) {
    case "opening": {
      const { id, parts, carries } = input;
      const lines = [
        ...(launch.ownFolder ? [hooksLine(WRITE_HOOK)] : []),
        ...(isRestricted(launch) && !launch.sandbox ? [listRulesLine()] : []),
        ...(launch.resume ? [usageLine("start")] : []),
        userLine(id, parts),
      ];
      return { exchange: { ...exchange, carried: carries }, lines };
    }
    case "steered": {
      const { id, text, interrupt } = input.message;
      // Before the first turn there is no tool to end, and an interrupt could cancel the prompt.
      const first = interrupt && exchange.begun && exchange.busy ? [interruptLine(id)] : [];
      return {
        exchange: { ...exchange, unread: [...exchange.unread, input.message] },
        lines: [...first, userLine(id, [asPlainText(text)])],
      };
    }
    case "message_read":
    case "message_dropped": {
      const message = exchange.unread.find(({ id }) => id === input.id);
      if (!message) return { exchange };
      const rest = { ...exchange, unread: exchange.unread.filter((other) => other !== message) };
      // A dropped message stays in the task's inbox, and opens the next process.
      return input.type === "message_read"
        ? { exchange: { ...rest, busy: true, gaveUp: undefined }, events: deliveredEvents([message]) }
        : { exchange: rest };
    }
    case "init":
      return {
        exchange: { ...exchange, begun: true, busy: true, carried: [] },
        events: exchange.begun
          ? backgroundEvents(exchange, [])
          : [...deliveredEvents(exchange.carried), ...unsupportedFeatures(input, launch)],
      };
    case "before_tool": {
      const denial = launch.ownFolder && writeOutside(launch.ownFolder, input.input, launch);
      return { exchange, lines: [hookAnswerLine(input.requestId, denial)] };
    }
    case "other_request": {
      const declined = warning({
        code: "question_declined",
        cause: "One of its MCP servers asked a question, which was declined:",
        quote: oneLine(input.said, 200),
      });
      const event =
        input.subtype === "elicitation" ? declined : log(`refused the CLI's request "${input.subtype}"`);
      return { exchange, lines: [refusalLine(input.requestId, input.subtype)], events: [event] };
    }
    case "tool_request":
      return onToolRequest(exchange, input, launch);
    case "answered": {
      const { [input.id]: request, ...requests } = exchange.requests;
      return request
        ? { exchange: { ...exchange, requests }, lines: [decisionLine(request, input.decision)] }
        : { exchange };
    }
    case "request_cancelled": {
      const id = Object.keys(exchange.requests).find(
        (key) => exchange.requests[key]?.requestId === input.requestId,
      );
      if (id === undefined) return { exchange };
      const requests = Object.fromEntries(Object.entries(exchange.requests).filter(([key]) => key !== id));
      return { exchange: { ...exchange, requests }, events: [{ type: "withdrawn", id }] };
    }
    case "background_list":
      return {
        exchange: { ...exchange, background: input.commands },
        events: exchange.busy ? [] : backgroundEvents(exchange, input.commands),
      };
    case "result":
      // A resumed session first says that its background commands were ended. The prompt's own turn follows.
      return input.isNotice && !exchange.result ? { exchange } : onResult(exchange, input);
    case "earlier": {
      const gaveUp = exchange.gaveUp ? undefined : givingUp(input.text);
      if (!gaveUp || exchange.unread.length > 0) return { exchange, events: [input] };
      // A goal or a Stop hook is sending the subagent back to work. We interrupt it, since a kill would lose the cost.
      return { exchange: { ...exchange, gaveUp }, events: [input], lines: [interruptLine("gave-up")] };
    }
    case "step": {
      const { readings, lines } = afterStep(exchange.readings);
      return { exchange: readings === exchange.readings ? exchange : { ...exchange, readings }, lines };
    }
    case "last_call":
      return exchange.begun && exchange.open
        ? { exchange: { ...exchange, lastReading: "awaited" }, lines: [usageLine("last")] }
        : { exchange };
    case "reading":
      return onReading(exchange, input);
    case "goal_abandoned":
      return { exchange: { ...exchange, goalAbandoned: true } };
    case "compacted":
      return { exchange: { ...exchange, compacted: true } };
    default:
      return { exchange, events: [input] };
  }
}

const deliveredEvents = (messages: Message[]): TaskEvent[] =>
  messages.length === 0
    ? []
    : [
        { type: "delivered", ids: messages.map(({ id }) => id) },
        ...messages.map(({ text }) => log(`steering delivered: ${text}`)),
      ];

const backgroundEvents = (exchange: Exchange, commands: string[]): TaskEvent[] =>
  exchange.background.length + commands.length > 0 ? [{ type: "background", commands }] : [];

function onReading(
  exchange: Exchange,
  { occasion, isRefused, isWhole }: Extract<CliEvent, { type: "reading" }>,
): Transition {
  if (occasion === "start") return { exchange };
  if (occasion === "step") {
    const { readings, lines } = afterAnswer(exchange.readings, isRefused);
    return { exchange: { ...exchange, readings }, lines };
  }
  // An older CLI says its cost only in a result.
  if (isRefused && exchange.busy) return { exchange, lines: [interruptLine("last")] };
  return { exchange: { ...exchange, lastReading: isWhole || !exchange.busy ? "whole" : "short" } };
}

/** Whether a process that has exited may have spent more than it said. */
export const isUnpriced = ({ begun, busy, result, lastReading }: Exchange): boolean =>
  begun && lastReading !== "whole" && (busy || result?.turn.costUsd === undefined);

function onResult(exchange: Exchange, result: CliResult): Transition {
  const isLastWord = !result.failure && exchange.unread.length === 0;
  const gaveUp = exchange.gaveUp ?? (isLastWord ? givingUp(result.turn.text) : undefined);
  // After a failure, do not wait for background commands: nothing would use their output.
  const background = gaveUp || (result.failure && !result.aborted) ? [] : exchange.background;
  const pending = exchange.unread.length + background.length + Object.keys(exchange.requests).length > 0;
  const open = exchange.open && pending;
  return {
    exchange: {
      ...exchange,
      result,
      gaveUp,
      busy: false,
      open,
      background,
      turns: exchange.turns + result.turn.turns,
      lastReading: exchange.lastReading && (result.turn.costUsd === undefined ? "short" : "whole"),
    },
    events: [
      { type: "turn", turn: result.turn },
      ...backgroundEvents(exchange, background),
      ...(exchange.open && !open ? [{ type: "listening", open } as const] : []),
    ],
  };
}

function whyDenied({ safetyConcern }: ToolRequest, launch: Launch): string {
  if (!isRestricted(launch))
    return `Nobody is there to confirm this, so it is denied. Do it in a safer way. ${safetyConcern}`;
  const why =
    launch.permission === "read_only"
      ? "This task is read-only, within its directory."
      : "This is outside the task's allowed tools.";
  return `${why} Do without it, or report what you need.`;
}

function onToolRequest(exchange: Exchange, call: ToolRequest, launch: Launch): Transition {
  // With stdin closed no answer can reach it, and the CLI refuses the call itself.
  if (!exchange.open) return { exchange };
  const fix = launch.sandbox && sandboxObjection(call, launch.sandbox, launch.directory);
  if (fix) {
    const message = `The sandbox denies this. Do without it, or report what you need. For the user: ${fix}`;
    const input = oneLine(subjectOf(call.input, launch.directory) ?? "", 200);
    return {
      exchange,
      lines: [decisionLine(call, { allow: false, message })],
      events: deniedEvents({ tool: call.tool, input, fix }),
    };
  }
  const decision = decideToolRequest(call, launch);
  const what = describeTool(call.tool, call.input, launch.directory);
  if (decision !== "ask") {
    const message = whyDenied(call, launch);
    const lines = [decisionLine(call, { allow: decision === "allow", message })];
    return { exchange, lines, events: decision === "deny" ? [log(`denied ${what}`)] : [] };
  }
  // Our own id: never reused, so that a late answer cannot fit a later request.
  const id = `r${randomBytes(4).toString("hex")}`;
  const { questions } = call.input;
  const request: InputRequest =
    call.tool === QUESTION_TOOL && Array.isArray(questions)
      ? { id, type: "question", questions }
      : { id, type: "permission", tool: call.tool, input: call.input };
  return {
    exchange: { ...exchange, requests: { ...exchange.requests, [id]: call } },
    events: [
      log(request.type === "question" ? "asks a question" : `asks to use ${what}`),
      { type: "requested", request },
    ],
  };
}
