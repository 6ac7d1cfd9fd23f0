import type { ToolAnnotations } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import type { Caller } from "../orchestrator/caller.js";
import type { Core } from "../orchestrator/core.js";
import { normalId } from "../orchestrator/dependencies.js";
import type { Decision, InputRequest } from "../task/events.js";
import { Refusal } from "../task/failure.js";
import { someOf } from "../task/text.js";
import { type JsonSchema, jsonSchemaOf, validate } from "../wire/arguments.js";

export type Answer = Record<string, unknown>;

export interface Call {
  core: Core;
  caller: Caller;
  signal: AbortSignal;
  progress: (message: string) => void;
  /** Present where the client can put a question to its user. Resolves to nothing if they do not decide. */
  askPerson?: (taskId: string, request: InputRequest) => Promise<Decision | undefined>;
}

export interface Tool {
  name: string;
  description: string;
  annotations: ToolAnnotations;
  inputSchema: JsonSchema & { type: "object" };
  /** The fields of its answer, for the reference page. */
  answers: string;
  call: (input: unknown, call: Call) => Promise<Answer>;
}

interface Declaration<S extends z.ZodType> extends Omit<Tool, "inputSchema" | "call"> {
  schema: S;
  run: (args: z.output<S>, call: Call) => Answer | Promise<Answer>;
}

export function defineTool<S extends z.ZodType>({ schema, run, ...declared }: Declaration<S>): Tool {
  const inputSchema = jsonSchemaOf(schema);
  return {
    ...declared,
    inputSchema,
    call: async (input, call) => run(validate(input, schema, inputSchema, "argument"), call),
  };
}

export const READS: ToolAnnotations = { readOnlyHint: true, openWorldHint: false };
export const RUNS_A_SUBAGENT: ToolAnnotations = {
  readOnlyHint: false,
  destructiveHint: true,
  openWorldHint: true,
};
export const CHANGES_ONCE: ToolAnnotations = {
  readOnlyHint: false,
  destructiveHint: true,
  idempotentHint: true,
  openWorldHint: false,
};

const MAX_TEXT = 1_000_000;
const characterCount = (text: string): number => text.replace(/[\u{10000}-\u{10ffff}]/gu, "_").length;

export const longText = z
  .string()
  .refine((text) => /\S/.test(text), "is empty")
  .refine(
    (text) => text.length <= MAX_TEXT || characterCount(text) <= MAX_TEXT,
    "is longer than the limit of 1,000,000 characters; put it in a file and name that",
  );

export const offset = z.int().min(0).optional().describe("An earlier answer's next_offset");

/** A person may type only the beginning of an id. */
export function taskIdOf({ core, caller }: Pick<Call, "core" | "caller">, given: string): string {
  const id = normalId(given);
  if (caller.origin !== "person" || id === "" || core.store.rows.get(id)) return id;
  const matches = core.store.rows
    .all()
    .map((row) => row.id)
    .filter((other) => other.startsWith(id));
  if (matches.length > 1)
    throw new Refusal(
      "invalid_argument",
      `"${id}" begins several task ids: ${someOf(matches)}. Type more of it.`,
    );
  return matches[0] ?? id;
}
