import type { ToolAnnotations } from "@modelcontextprotocol/sdk/types.js";
import * as z from "zod";
import { taskOptions } from "../task/options.js";
import { jsonSchemaOf, validate, type JsonSchema } from "./arguments.js";
import type { AskPerson, AskTrust } from "./elicit.js";
import { withoutFillers } from "./fillers.js";
import type { Needs, Ports } from "./ports.js";

/** What a handler has: the daemon's parts, the client that asked, and this call. */
export interface Call extends Needs<keyof Ports> {
  isCursor: boolean;
  signal: AbortSignal;
  progress: (message: string) => void;
  /** Present where the client can put a question to its user. */
  askPerson?: AskPerson;
  askTrust?: AskTrust;
}

/** Any answer may name files that hold the fields which did not fit. */
export interface Truncated {
  truncated?: Record<string, string>;
}

export interface Tool<Name extends string = string, Data = object, Answer = object> {
  name: Name;
  description: string;
  annotations: ToolAnnotations;
  inputSchema: JsonSchema;
  /** For the reference page. */
  answer: z.ZodType;
  call: (input: unknown, call: Call) => Promise<{ data: Data; answer: Answer }>;
}

interface Declaration<
  Name extends string,
  Schema extends z.ZodType,
  Data,
  Answer extends z.ZodType,
> extends Pick<Tool<Name>, "name" | "description" | "annotations"> {
  schema: Schema;
  /** Arguments whose fields the tool list leaves out, since another tool's entry has them. */
  abridged?: string[];
  answer: Answer;
  /** Does the work. The terminal and the page get its data whole, and word it themselves. */
  run: (args: z.output<Schema>, call: Call) => Data | Promise<Data>;
  /** The data in words for the agent, in the room of one answer. */
  present: (data: Data, args: z.output<Schema>, call: Call) => NoInfer<z.infer<Answer> & Truncated>;
}

export function defineTool<Name extends string, Schema extends z.ZodType, Data, Answer extends z.ZodType>({
  schema,
  run,
  present,
  abridged = [],
  ...declared
}: Declaration<Name, Schema, Data, Answer>): Tool<Name, Data, z.infer<Answer> & Truncated> {
  return {
    ...declared,
    get inputSchema() {
      const listed = structuredClone(jsonSchemaOf(schema));
      for (const name of abridged)
        if (listed.properties)
          listed.properties[name] = { type: "object", description: listed.properties[name]?.description };
      return listed;
    },
    async call(input, call) {
      const given = call.caller.origin === "agent" ? withoutFillers(input, schema) : input;
      const args = validate(given, schema, "argument");
      const data = await run(args, call);
      return { data, answer: present(data, args, call) };
    },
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

/** The task options without their descriptions, which the tool list gives only once. */
export const listedOptions = Object.fromEntries(
  Object.entries(taskOptions.shape).map(([name, option]) => [
    name,
    option.unwrap().meta({ description: undefined }).optional(),
  ]),
) as unknown as typeof taskOptions.shape;
