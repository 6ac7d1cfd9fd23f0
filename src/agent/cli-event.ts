import type { Failure } from "../system/fact.js";
import type { TaskEvent, Turn } from "../task/events.js";
import type { Overage, UsageLimit } from "../task/ports.js";
import type { Json } from "./json.js";

/** A tool call that the CLI will not make until we allow it. */
export interface ToolRequest {
  type: "tool_request";
  requestId: string;
  tool: string;
  input: Json;
  /** Why the CLI itself finds the call dangerous, if it does. */
  safetyConcern?: string;
}

export interface CliResult {
  type: "result";
  turn: Turn;
  failure?: Failure;
  /** Set when a subscription's limit rejected it. */
  usageLimit?: UsageLimit;
  /** The API was overloaded or unreachable, which passes. */
  isOutage: boolean;
  /** An interrupt ended the turn. */
  aborted: boolean;
  /** This result only reports that a background command has ended. The model took no turn. */
  isNotice: boolean;
}

/** When the CLI is asked for its cost. */
export type Occasion = "start" | "step" | "last";

/** What a line of the CLI's output means to us: a task's event as it is, or a change to the protocol's state. */
export type CliEvent =
  | TaskEvent
  | CliResult
  | ToolRequest
  | { type: "other_request"; requestId: string; subtype: string; said: string }
  | { type: "before_tool"; requestId: string; input: Json }
  | { type: "init"; version: string; tools: string[]; commands?: string[] }
  | { type: "request_cancelled"; requestId: string }
  | { type: "message_read"; id: string }
  | { type: "message_dropped"; id: string }
  | { type: "background_list"; commands: string[] }
  | Overage
  /** The model has answered once more, which cost something. */
  | { type: "step" }
  /** `isWhole`: no request to the model was under way. */
  | { type: "reading"; occasion: Occasion; isRefused: boolean; isWhole: boolean }
  | { type: "goal_abandoned" }
  | { type: "compacted" };
