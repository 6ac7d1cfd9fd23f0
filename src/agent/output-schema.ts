import { createRequire } from "node:module";
import { messageOf, Refusal } from "../system/failure.js";
import type { Json } from "./json.js";

/** The CLI knows only draft 7, and rejects a schema that so much as names another. */
export const schemaForCli = (schema: Json): Json => ({ ...schema, $schema: undefined });

/** Compiles it as the CLI will, so that a mistake shows at dispatch; older CLIs ignore a bad schema and do the paid work. */
export function checkOutputSchema(schema: Json): void {
  // Loaded here, since few tasks have a schema and every start would pay for it.
  const { Ajv } = createRequire(import.meta.url)("ajv") as typeof import("ajv");
  try {
    new Ajv({ validateFormats: false, logger: false }).compile(
      JSON.parse(JSON.stringify(schemaForCli(schema))) as Json,
    );
  } catch (error) {
    throw new Refusal(
      "invalid_argument",
      `output_schema is not a valid JSON Schema of draft 7: ${messageOf(error)}. Correct it.`,
    );
  }
  if (schema["type"] !== undefined && schema["type"] !== "object")
    throw new Refusal(
      "invalid_argument",
      'output_schema must have "type": "object", as the API requires. Wrap it: {"type":"object","properties":{"value":…}}.',
    );
}
