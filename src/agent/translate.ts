import type { Environment } from "../system/process/environment.js";
import { denialsIn } from "../system/sandbox/denials.js";
import type { Sandbox } from "../system/sandbox/policy.js";
import { clip, oneLine } from "../system/text.js";
import { deniedEvents, fail, log, warning, type Allowance, type Billing } from "../task/events.js";
import { allowanceInEvent, allowanceInUsage, billingOf, limitIn } from "./billing.js";
import type { CliEvent } from "./cli-event.js";
import { toolRequest, widenedRules } from "./control-lines.js";
import { Meter, occasionOf } from "./cost.js";
import { asAmount, asObject, asObjects, asText, asTexts, type Json } from "./json.js";
import { LOGIN_HINT, readResult } from "./result.js";
import { describeTool, EDIT_TOOLS, fileOf, shortPath } from "./tools.js";
import { failOnEndlessRefusals, isOlder, RECOMMENDED_CLI } from "./version.js";

// Text between results is kept only in case no result comes.
const INTERIM_TEXT_LENGTH = 16_000;
const EMPTY_REPLY =
  "The model ended a turn with an empty reply, so its work may be unfinished, and result may be from earlier. Look at its changes.";
const NOTES_OF_UNREADABLE_LINES = 3;
// How the CLI asks the model to go on after `max_tokens` or a dropped connection.
const RESUME_REQUEST = /Resume directly/;
const STEP: CliEvent = { type: "step" };
const GOAL_FEEDBACK = "Stop hook feedback:\n";

export interface StreamContext {
  directory: string;
  goal?: string;
  /** The session's cost total before this process resumed it. */
  sessionCostUsd?: number;
  env?: Environment;
  sandbox?: Sandbox;
}

/** Translates the lines of one process into events, remembering the little that spans lines. */
export class Translator {
  private readonly meter = new Meter();
  private billing: Billing | undefined;
  private allowance = "[]";
  /** The tool of each call that is under way. */
  private readonly calls = new Map<unknown, string>();
  private version = "";
  private usesApiKey = false;
  private apiError: string | undefined;
  private rejection: Json | undefined;
  private session: string | undefined;
  private unreadable = 0;
  /** Times that a stop hook has sent the model back since it last used a tool. */
  private refusals = 0;
  /** The model's words since its last tool call, and the part of them from before it was cut off. */
  private words = "";
  private cutText = "";
  private listsBackground = false;
  private readonly background = new Map<string, string>();
  /** Edits by tool call, until their result says whether they happened. */
  private readonly edits = new Map<unknown, string>();

  constructor(private readonly context: StreamContext) {}

  translate(line: Json): CliEvent[] {
    switch (line["type"]) {
      case "assistant":
        return this.assistant(line);
      case "user":
        return this.user(line);
      case "system":
        return this.system(line);
      case "result":
        return this.result(line);
      case "rate_limit_event":
        return this.limits(asObject(line["rate_limit_info"]));
      case "command_lifecycle": {
        const id = asText(line["command_uuid"]) ?? "";
        if (line["state"] === "started") return [{ type: "message_read", id }];
        return line["state"] === "cancelled" ? [{ type: "message_dropped", id }] : [];
      }
      case "control_request":
        return toolRequest(line);
      case "control_cancel_request":
        return [{ type: "request_cancelled", requestId: asText(line["request_id"]) ?? "" }];
      case "control_response":
        return this.response(asObject(line["response"]));
      case "oversized_line":
        return [log("skipped an output line longer than 64 MB")];
      case "unreadable_line":
        return ++this.unreadable <= NOTES_OF_UNREADABLE_LINES
          ? [log("skipped an output line that is not JSON")]
          : [];
      default:
        return [];
    }
  }

  private limits(info: Json): CliEvent[] {
    const isOverage = info["isUsingOverage"] === true || info["overageInUse"] === true;
    const wasOverage = this.billing === "overage";
    this.rejection = info["status"] === "rejected" && !isOverage ? info : undefined;
    if (isOverage) this.billing = "overage";
    return [
      ...this.allowanceEvents(allowanceInEvent(info)),
      ...(isOverage && !wasOverage ? [{ type: "overage", ...limitIn(info) } as const] : []),
    ];
  }

  private allowanceEvents(allowance: Allowance[]): CliEvent[] {
    if (allowance.length === 0 || JSON.stringify(allowance) === this.allowance) return [];
    this.allowance = JSON.stringify(allowance);
    return [{ type: "allowance", allowance }];
  }

  private response(response: Json): CliEvent[] {
    const answer = asObject(response["response"]);
    const occasion = occasionOf(asText(response["request_id"]));
    if (!occasion) return widenedRules(asObject(answer["state"]));
    const total = asAmount(asObject(answer["session"])["total_cost_usd"]);
    if (total !== undefined && occasion === "start") this.meter.startAt(total);
    const costUsd = total === undefined ? 0 : this.meter.read(total, this.carried);
    // While a tool runs, no request to the model is under way, unless that tool is a nested agent.
    const isWhole =
      this.calls.size > 0 && ![...this.calls.values()].some((tool) => /^(Agent|Task|Workflow)$/.test(tool));
    return [
      ...(costUsd > 0 ? [{ type: "spent", costUsd, sessionCostUsd: total } as const] : []),
      ...this.allowanceEvents(allowanceInUsage(answer)),
      { type: "reading", occasion, isRefused: total === undefined, isWhole },
    ];
  }

  private get carried(): number {
    return isOlder(this.version, RECOMMENDED_CLI) ? 0 : (this.context.sessionCostUsd ?? 0);
  }

  private assistant(line: Json): CliEvent[] {
    const message = asObject(line["message"]);
    const prefix = prefixOf(line);
    if (!prefix) this.apiError = asText(line["error"]);
    const isOwnWords = !prefix && !this.apiError && message["model"] !== "<synthetic>";
    const events: CliEvent[] = [];
    for (const block of asObjects(message["content"])) {
      const text = block["type"] === "text" ? asText(block["text"]) : undefined;
      if (text?.trim()) {
        events.push(log(prefix + text));
        if (isOwnWords) events.push({ type: "text", text: clip(text, INTERIM_TEXT_LENGTH) });
        if (isOwnWords) this.words = text;
      } else if (block["type"] === "tool_use") {
        if (!prefix) events.push(...this.endOfWords(this.cutText !== ""));
        const name = asText(block["name"]) ?? "tool";
        const input = asObject(block["input"]);
        const file = EDIT_TOOLS.includes(name) ? fileOf(input) : undefined;
        if (file && this.edits.size < 1000)
          this.edits.set(block["id"], clip(shortPath(file, this.context.directory), 4096));
        if (this.calls.size < 1000) this.calls.set(block["id"], name);
        events.push(log(prefix + describeTool(name, input, this.context.directory)), STEP);
      }
    }
    return events;
  }

  /**
   * Clears the model's text. With `keeps` it is emitted first, since it may be the report and no result will
   * repeat it.
   */
  private endOfWords(keeps: boolean): CliEvent[] {
    const text = this.cutText + this.words;
    this.cutText = this.words = "";
    return keeps && text ? [{ type: "earlier", text }] : [];
  }

  private user(line: Json): CliEvent[] {
    if (line["isReplay"] === true) return [{ type: "message_read", id: asText(line["uuid"]) ?? "" }];
    const { content } = asObject(line["message"]);
    const events: CliEvent[] = [];
    for (const block of typeof content === "string" ? [{ text: content }] : asObjects(content)) {
      const { type, tool_use_id: call, is_error: failed, content: output } = block;
      const text = asText(block["text"]) ?? "";
      if (line["isSynthetic"] === true && !prefixOf(line) && RESUME_REQUEST.test(text))
        [this.cutText, this.words] = [this.cutText + this.words, ""];
      if (text.startsWith(GOAL_FEEDBACK))
        events.push(
          ...(prefixOf(line) ? [] : this.endOfWords(true)),
          this.feedback(text.slice(GOAL_FEEDBACK.length)),
          STEP,
          ...failOnEndlessRefusals(this.version, ++this.refusals, text, this.context.goal !== undefined),
        );
      if (type !== "tool_result") continue;
      this.refusals = 0;
      const path = this.edits.get(call);
      this.edits.delete(call);
      const { sandbox } = this.context;
      if (sandbox && this.calls.get(call) === "Bash")
        events.push(...denialsIn(textOf(output), "Bash", sandbox, failed === true).flatMap(deniedEvents));
      if (this.calls.delete(call)) events.push(STEP);
      if (failed === true) events.push(log(`${prefixOf(line)}failed: ${textOf(output)}`));
      else if (path) events.push({ type: "touched", path });
    }
    return events;
  }

  private feedback(text: string): CliEvent {
    const { goal } = this.context;
    if (goal === undefined) return log(`stop hook: ${text}`);
    const reasonAt = text.indexOf("]: ", text.startsWith(`[${goal}]`) ? goal.length : 0);
    return log(`goal not met yet: ${reasonAt < 0 ? text : text.slice(reasonAt + 3)}`);
  }

  private system(line: Json): CliEvent[] {
    switch (line["subtype"]) {
      case "init":
        return this.init(line);
      case "api_retry":
        return this.retry(line);
      case "compact_boundary":
        return [log("compacted the conversation"), { type: "compacted" }];
      case "notification":
        return line["key"] === "stop-hook-block-cap" ? [{ type: "goal_abandoned" }] : [];
      case "background_tasks_changed": {
        this.listsBackground = true;
        const tasks = asObjects(line["tasks"]).filter((task) => task["ambient"] !== true);
        return [{ type: "background_list", commands: tasks.map(descriptionOf) }];
      }
      // Older CLIs send no list, only each start and end.
      case "task_started":
      case "task_notification": {
        if (this.listsBackground || line["ambient"] === true) return [];
        const id = asText(line["task_id"]) ?? "";
        if (line["subtype"] === "task_started") this.background.set(id, descriptionOf(line));
        else this.background.delete(id);
        return [{ type: "background_list", commands: [...this.background.values()] }];
      }
      default:
        return [];
    }
  }

  private init(line: Json): CliEvent[] {
    const id = asText(line["session_id"]);
    const keySource = asText(line["apiKeySource"]);
    this.version = oneLine(asText(line["claude_code_version"]) ?? "", 40);
    this.usesApiKey = keySource === "ANTHROPIC_API_KEY";
    const billing = (this.billing ??= billingOf(keySource, this.context.env ?? {}));
    const commands = Array.isArray(line["slash_commands"]) ? asTexts(line["slash_commands"]) : undefined;
    const init: CliEvent = { type: "init", version: this.version, tools: asTexts(line["tools"]), commands };
    if (!id || id === this.session) return [init];
    this.session = id;
    return [{ type: "session", id, billing }, init];
  }

  private retry(line: Json): CliEvent[] {
    const attempt = asAmount(line["attempt"]) ?? 1;
    const cause = asAmount(line["error_status"]) ?? asText(line["error"]) ?? "no connection";
    const note = log(`retrying (${cause}), ${attempt} of ${asAmount(line["max_retries"]) ?? "?"}`);
    // A login's token may be refreshed by the first retry; a key stays wrong.
    const isFatal = line["error"] === "authentication_failed" && (this.usesApiKey || attempt > 1);
    return isFatal
      ? [note, fail("not_logged_in", `The API rejected the CLI's credentials (${cause}). ${LOGIN_HINT}`)]
      : [note];
  }

  private result(line: Json): CliEvent[] {
    const { apiError, rejection } = this;
    const result = readResult(line, {
      directory: this.context.directory,
      apiError,
      rejection,
      totalBefore: this.meter.before(this.carried),
      cutText: this.cutText,
    });
    result.turn = this.meter.settle(result.turn);
    this.calls.clear();
    const { text, turns, structuredOutput } = result.turn;
    const isEmpty = !result.failure && turns > 0 && !text?.trim() && structuredOutput === undefined;
    return [
      ...this.endOfWords(text === undefined && this.cutText !== ""),
      ...(isEmpty ? [warning({ code: "empty_reply", cause: EMPTY_REPLY })] : []),
      result,
    ];
  }
}

const prefixOf = (line: Json): string => (line["parent_tool_use_id"] ? "[subagent] " : "");

const textOf = (output: unknown): string => asText(output) ?? asText(asObjects(output)[0]?.["text"]) ?? "";
const descriptionOf = (task: Json): string => oneLine(asText(task["description"]) ?? "unnamed", 100);
