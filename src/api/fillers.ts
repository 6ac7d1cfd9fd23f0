import type { z } from "zod";
import { coerce, type JsonSchema } from "./arguments.js";
// Some models fill every optional argument with "", 0, [] or {}. A person who writes one of those means it.

const TYPES: Record<string, string[]> = {
  '""': ["string"],
  "0": ["number", "integer"],
  "[]": ["array"],
  "{}": ["object"],
};
/** Arguments for which an empty value is valid, but means nothing, or would lift what the user has set. */
const MEANINGLESS = /^(task_id|output_schema|protect|setup|setup_inputs|test_files|land\.verify)$/;

const typesOf = (value: unknown): string[] | undefined =>
  value === "" || value === 0 || (typeof value === "object" && value && Object.keys(value).length === 0)
    ? TYPES[JSON.stringify(value)]
    : undefined;

function without(
  value: unknown,
  json: JsonSchema,
  path: PropertyKey[],
  isInvalid: (path: string) => boolean,
): unknown {
  const { items, properties, required = [] } = json;
  if (Array.isArray(value))
    return items ? value.map((item, at) => without(item, items, [...path, at], isInvalid)) : value;
  if (!properties || typeof value !== "object" || !value) return value;
  const entries = Object.entries(value).flatMap(([name, item]: [string, unknown]): [string, unknown][] => {
    const own = Object.hasOwn(properties, name) ? properties[name] : undefined;
    if (!own) return [[name, item]];
    const [types, place] = [
      typesOf(Array.isArray(item) && item.every((one) => one === "") && item.length > 0 ? "" : item),
      [...path, name].join("."),
    ];
    const isFiller =
      types &&
      (!types.includes(own.type ?? (own.anyOf && typeof item) ?? "") ||
        MEANINGLESS.test(name) ||
        MEANINGLESS.test(place) ||
        isInvalid(place));
    return isFiller && !required.includes(name)
      ? []
      : [[name, without(item, own, [...path, name], isInvalid)]];
  });
  return Object.fromEntries(entries);
}

/** The arguments without the optional ones that are empty where that is not valid, or means nothing. */
export function withoutFillers(input: unknown, schema: z.ZodType, json: JsonSchema): unknown {
  const coerced = coerce(
    without(input, json, [], () => false),
    json,
  );
  const invalid = new Set(schema.safeParse(coerced).error?.issues.map(({ path }) => path.join(".")));
  return without(coerced, json, [], (path) => invalid.has(path));
}
