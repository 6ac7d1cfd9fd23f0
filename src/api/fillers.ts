// Some models fill every optional argument with "", 0, [] or {}. A person who writes one of those means it.
import type { z } from "zod";
import { coerce, jsonSchemaOf, type JsonSchema } from "./arguments.js";

const TYPES: Record<string, string[]> = {
  '""': ["string"],
  "0": ["number", "integer"],
  "[]": ["array"],
  "{}": ["object"],
};
/** Arguments for which an empty value is valid, but means nothing, or would lift what the user has set. */
const MEANINGLESS = /^(task_id|output_schema|protect|setup|setup_inputs|test_files|land\.verify)$/;

/** The types for which the value is the empty one. A list of empty texts counts as an empty text. */
function typesOf(value: unknown): string[] | undefined {
  if (Array.isArray(value) && value.length > 0)
    return value.every((one) => one === "") ? TYPES['""'] : undefined;
  const isEmpty =
    value === "" || value === 0 || (typeof value === "object" && value && Object.keys(value).length === 0);
  return isEmpty ? TYPES[JSON.stringify(value)] : undefined;
}

function without(
  value: unknown,
  json: JsonSchema,
  path: PropertyKey[],
  invalid = new Set<string>(),
): unknown {
  const { items, properties, required = [] } = json;
  if (Array.isArray(value))
    return items ? value.map((item, at) => without(item, items, [...path, at], invalid)) : value;
  if (!properties || typeof value !== "object" || !value) return value;
  const entries = Object.entries(value).flatMap(([name, item]: [string, unknown]): [string, unknown][] => {
    const own = Object.hasOwn(properties, name) ? properties[name] : undefined;
    if (!own) return [[name, item]];
    const [types, place] = [typesOf(item), [...path, name].join(".")];
    const isFiller =
      types &&
      (!types.includes(own.type ?? (own.anyOf && typeof item) ?? "") ||
        MEANINGLESS.test(name) ||
        MEANINGLESS.test(place) ||
        invalid.has(place));
    return isFiller && !required.includes(name) ? [] : [[name, without(item, own, [...path, name], invalid)]];
  });
  return Object.fromEntries(entries);
}

/** The arguments without the optional ones that are empty where that is not valid, or means nothing. */
export function withoutFillers(input: unknown, schema: z.ZodType): unknown {
  const json = jsonSchemaOf(schema);
  const coerced = coerce(without(input, json, []), json);
  const invalid = new Set(schema.safeParse(coerced).error?.issues.map(({ path }) => path.join(".")));
  return without(coerced, json, [], invalid);
}
