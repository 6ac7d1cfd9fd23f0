// The CLI's control requests, and its responses to ours.
import { oneLine, someOf } from "../system/text.js";
import { fail } from "../task/events.js";
import type { CliEvent } from "./cli-event.js";
import { asObject, asObjects, asText, type Json } from "./json.js";

export function toolRequest(line: Json): CliEvent[] {
  const request = asObject(line["request"]);
  const requestId = asText(line["request_id"]);
  if (requestId === undefined) return [];
  if (request["subtype"] === "hook_callback")
    return [{ type: "before_tool", requestId, input: asObject(asObject(request["input"])["tool_input"]) }];
  if (request["subtype"] !== "can_use_tool")
    return [
      {
        type: "other_request",
        requestId,
        subtype: asText(request["subtype"]) ?? "",
        said: asText(request["message"]) ?? "",
      },
    ];
  return [
    {
      type: "tool_request",
      requestId,
      tool: asText(request["tool_name"]) ?? "unknown",
      input: asObject(request["input"]),
      // The second is how it marks a safety check on one part of a compound command.
      safetyConcern:
        request["decision_reason_type"] === "safetyCheck" || "classifier_approvable" in request
          ? oneLine(asText(request["decision_reason"]) ?? "It may be dangerous", 500)
          : undefined,
    },
  ];
}

/**
 * Fails the task if the user's allow rules are still in force. An employer's policy can make the CLI ignore our
 * setting that disables them.
 */
export function widenedRules(state: Json): CliEvent[] {
  if (state["managedOnly"] !== false) return [];
  const widening = asObjects(state["rules"])
    .filter((rule) => rule["behavior"] === "allow" && rule["source"] !== "cliArg" && !rule["notInEffect"])
    .map((rule) => oneLine(asText(rule["rule"]) ?? "", 80));
  if (widening.length === 0) return [];
  const cause = `A managed policy keeps these allow rules in force, so the task's limits would not hold: ${someOf(widening)}.`;
  return [fail("not_permitted", `${cause} Remove them from the Claude settings, or ask the administrator.`)];
}
