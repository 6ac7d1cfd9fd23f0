import type { Decision } from "../task/events.js";
import type { ToolRequest } from "./cli-event.js";

const line = (value: object): string => `${JSON.stringify(value)}\n`;

/** The CLI looks for a command in the last part only; earlier parts reach the model beside it. */
export function userLine(id: string, parts: string[]): string {
  const content = parts.length === 1 ? parts[0] : parts.map((text) => ({ type: "text", text }));
  return line({ type: "user", uuid: id, message: { role: "user", content } });
}

/** One space in front keeps the CLI from running it as a command. */
export const asPlainText = (text: string): string => (text.startsWith("/") ? ` ${text}` : text);

export const controlLine = (id: string, subtype: string, fields: object = {}): string =>
  line({ type: "control_request", request_id: id, request: { subtype, ...fields } });

const responseLine = (id: string, response: object): string =>
  line({ type: "control_response", response: { subtype: "success", request_id: id, response } });

/** For a request that we have no answer to. Without a reply the CLI would wait for ever. */
export const refusalLine = (id: string, subtype: string): string =>
  subtype === "elicitation"
    ? responseLine(id, { action: "decline" })
    : line({
        type: "control_response",
        response: { subtype: "error", request_id: id, error: "Not supported by this client." },
      });

export const hooksLine = (hooks: object): string => controlLine("hooks", "initialize", { hooks });

/** Without a reason to deny it, the call goes on to the CLI's own rules. */
export const hookAnswerLine = (id: string, denial: string | undefined): string =>
  responseLine(
    id,
    denial
      ? {
          hookSpecificOutput: {
            hookEventName: "PreToolUse",
            permissionDecision: "deny",
            permissionDecisionReason: denial,
          },
        }
      : {},
  );

export const interruptLine = (id: string): string => controlLine(`interrupt-${id}`, "interrupt");

export const listRulesLine = (): string => controlLine("rules", "list_permission_rules");

export function decisionLine(
  { requestId, input }: ToolRequest,
  { allow, answers, message }: Decision,
): string {
  const response = allow
    ? { behavior: "allow", updatedInput: answers ? { ...input, answers } : input }
    : { behavior: "deny", message: message || "The user denied this." };
  return responseLine(requestId, response);
}
