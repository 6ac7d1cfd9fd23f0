import type { ToolAnnotations } from "@modelcontextprotocol/sdk/types.js";
import * as z from "zod";
import type { AskPerson } from "../operations/answer.js";
import type { Operations } from "../operations/operations.js";
import type { Origin } from "../task/events.js";
import type { Answers, ToolName } from "../wire/answers.js";
import { jsonSchemaOf, validate, type JsonSchema } from "../wire/arguments.js";
import type { AskTrust } from "./elicit.js";
import { withoutFillers } from "./fillers.js";

export interface Call {
  operations: Operations;
  origin: Origin;
  isCursor: boolean;
  signal: AbortSignal;
  progress: (message: string) => void;
  /** Present where the client can put a question to its user. */
  askPerson?: AskPerson;
  askTrust?: AskTrust;
}

export interface Tool<Name extends ToolName = ToolName> {
  name: Name;
  description: string;
  annotations: ToolAnnotations;
  inputSchema: JsonSchema & { type: "object" };
  call: (input: unknown, call: Call) => Answers[Name] | Promise<Answers[Name]>;
}

interface Declaration<Name extends ToolName, S extends z.ZodType> extends Omit<
  Tool<Name>,
  "inputSchema" | "call"
> {
  schema: S;
  /** Arguments whose fields the tool list leaves out, since another tool's entry has them. */
  abridged?: string[];
  run: (args: z.output<S>, call: Call) => NoInfer<Answers[Name] | Promise<Answers[Name]>>;
}

export function defineTool<Name extends ToolName, S extends z.ZodType>({
  schema,
  run,
  abridged = [],
  ...declared
}: Declaration<Name, S>): Tool<Name> {
  let known: Tool["inputSchema"] | undefined;
  const whole = (): Tool["inputSchema"] => (known ??= jsonSchemaOf(schema));
  return {
    ...declared,
    get inputSchema() {
      const listed = structuredClone(whole());
      for (const name of abridged)
        if (listed.properties)
          listed.properties[name] = { type: "object", description: listed.properties[name]?.description };
      return listed;
    },
    call: (input, call) =>
      run(
        validate(
          call.origin === "agent" ? withoutFillers(input, schema, whole()) : input,
          schema,
          whole(),
          "argument",
        ),
        call,
      ),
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
