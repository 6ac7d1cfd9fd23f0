import type { Failure } from "../system/fact.js";
import type { Denial } from "../system/sandbox/denials.js";
import { clip, clipStart, oneLine } from "../system/text.js";
import { addUsd } from "../task/spend.js";
import { limitIn } from "./billing.js";
import type { CliResult } from "./cli-event.js";
import { asAmount, asObject, asObjects, asText, asTexts, isObject, type Json } from "./json.js";
import { subjectOf } from "./tools.js";

export const LOGIN_HINT = "Run `claude auth login`, or correct ANTHROPIC_API_KEY, then try again.";

/** What we need from earlier lines in order to read a result. */
export interface ResultContext {
  directory: string;
  /** The `error` of the last assistant line. */
  apiError?: string;
  /** The last `rate_limit_event`, if it was a rejection. */
  rejection?: Json;
  /** What `total_cost_usd` stood at before this result. */
  totalBefore: number;
  /** The beginning of the result's text, if the model was cut off and then continued. */
  cutText: string;
}

export function readResult(line: Json, context: ResultContext): CliResult {
  const failure = failureOf(line, context.apiError);
  // A plain 429 is "rejected" too, but names no limit. Older CLIs have no `api_error`.
  const hitLimit =
    line["api_error"] === "usage_limit_reached" || context.rejection?.["rateLimitType"] !== undefined;
  const status = asAmount(line["api_error_status"]);
  const costUsd = costOf(line, context.totalBefore);
  return {
    type: "result",
    failure,
    aborted: asText(line["terminal_reason"])?.startsWith("aborted") ?? false,
    isNotice: asObject(line["origin"])["kind"] === "task-notification" && line["num_turns"] === 0 && !failure,
    usageLimit: failure?.code === "rate_limited" && hitLimit ? limitIn(context.rejection) : undefined,
    isOutage:
      line["is_error"] === true &&
      (failure?.code === "rate_limited"
        ? !hitLimit
        : failure?.code === "api_error" && isPassing(status, context.apiError)),
    turn: {
      // An error's text goes into the failure, and must not replace the subagent's last words.
      text:
        line["is_error"] === true ? undefined : context.cutText + (asText(line["result"]) ?? "") || undefined,
      costUsd,
      sessionCostUsd: costUsd === undefined ? undefined : asAmount(line["total_cost_usd"]),
      turns: asAmount(line["num_turns"]) ?? 1,
      durationMs: asAmount(line["duration_ms"]) ?? 0,
      denials: asObjects(line["permission_denials"]).map((denial) => denialOf(denial, context.directory)),
      structuredOutput: line["structured_output"],
    },
  };
}

/** Whether an API's failure is of a kind that goes away by itself. */
const isPassing = (status: number | undefined, apiError = ""): boolean =>
  status === undefined
    ? /^(overloaded|server_error|unknown)$/.test(apiError)
    : status >= 500 || status === 408;

const denialOf = (denial: Json, directory: string): Denial => ({
  tool: oneLine(asText(denial["tool_name"]) ?? "unknown", 100),
  input: oneLine(subjectOf(asObject(denial["tool_input"]), directory) ?? "", 200),
});

function costOf(line: Json, totalBefore: number): number | undefined {
  const total = asAmount(line["total_cost_usd"]);
  // A crash's result may carry zeros, which say nothing about what was spent.
  if (!total && line["subtype"] === "error_during_execution") return undefined;
  const usage = line["model_usage_since_last_result"];
  if (isObject(usage)) {
    const costs = Object.values(usage).map((model) => asAmount(asObject(model)["costUSD"]));
    if (costs.every((cost) => cost !== undefined)) return costs.reduce(addUsd, 0);
  }
  return total === undefined || total < totalBefore ? undefined : addUsd(total, -totalBefore);
}

function failureOf(line: Json, apiError: string | undefined): Failure | undefined {
  const said =
    clip([asText(line["result"]), ...asTexts(line["errors"])].filter(Boolean).join("; "), 600) ||
    "no details";
  switch (line["subtype"]) {
    case "success":
      // "success" only says that the CLI's loop ended; API errors come this way too.
      return line["is_error"] === true ? apiFailure(line, apiError, said) : earlyEnd(line);
    case "error_max_turns":
      return { code: "max_turns", cause: "It used up its turns (max_turns) before it finished." };
    case "error_max_budget_usd":
      return { code: "budget", cause: "It used up its budget (max_budget_usd) before it finished." };
    case "error_max_structured_output_retries":
      return {
        code: "no_output",
        cause: "It gave no output that fits output_schema.",
        quote: said,
      };
  }
  if (line["startup_failure_reason"] === "resume_target_not_found" || said.includes("No conversation found"))
    return {
      code: "session_not_found",
      cause: "The CLI no longer has this conversation.",
      quote: said,
    };
  const reason = asText(line["startup_failure_reason"]);
  return (
    startupFailure(said, reason) ?? {
      code: "crashed",
      cause: "The CLI ended with an error.",
      quote: said,
    }
  );
}

/**
 * Recognises the CLI's refusal to start, which comes on stderr or in a result, depending on the release. A
 * `reason` always means a refusal.
 */
export function startupFailure(said: string, reason?: string): Failure | undefined {
  if (reason === "sandbox_required_unavailable" || /sandbox required but unavailable/i.test(said))
    return {
      code: "sandbox_unavailable",
      cause: "The CLI's sandbox could not start:",
      quote: oneLine(said, 500),
    };
  if (!/root\/sudo/.test(said))
    return reason === undefined
      ? undefined
      : {
          code: "cli_not_started",
          cause: "The Claude CLI would not start. Correct what it names:",
          quote: clipStart(said.trim(), 800),
        };
  return {
    code: "not_permitted",
    cause:
      'The Claude CLI refuses to skip permission prompts as root. Leave permission out: the default, "sandboxed", asks nothing either. Or run as an ordinary user, or pass allowed_tools, or permission "ask" or "read_only".',
  };
}

function apiFailure(line: Json, apiError: string | undefined, said: string): Failure {
  const status = line["api_error_status"];
  if (apiError === "authentication_failed" || line["api_error"] === "no_credential" || status === 401)
    return { code: "not_logged_in", cause: `The CLI is not logged in. ${LOGIN_HINT}`, quote: said };
  if (apiError === "rate_limit" || line["api_error"] === "usage_limit_reached" || status === 429)
    return { code: "rate_limited", cause: "Rate limited.", quote: said };
  if (apiError === "model_not_found" || status === 404)
    return {
      code: "model_not_found",
      cause: "The model was not found.",
      quote: said,
      next: [{ do: "continue", option: "model" }],
    };
  return { code: "api_error", cause: "The API failed.", quote: said };
}

function earlyEnd(line: Json): Failure | undefined {
  const reason = asText(line["terminal_reason"]);
  const stopReason = asText(line["stop_reason"]);
  if (stopReason === "refusal" || stopReason === "max_tokens")
    return {
      code: "api_error",
      cause: `The model's answer was cut short (${stopReason}).`,
    };
  // Giving a structured output is itself a tool call.
  if (stopReason === "tool_use" && line["structured_output"] === undefined)
    return {
      code: "api_error",
      cause: "The model stopped in the middle of a tool call.",
    };
  if (reason === undefined || reason === "completed" || reason === "stop_hook_prevented") return undefined;
  const code = /limit|line_reached/.test(reason) ? "rate_limited" : "crashed";
  return {
    code,
    cause: `The CLI stopped before the work was done (${oneLine(reason, 100)}).`,
  };
}
