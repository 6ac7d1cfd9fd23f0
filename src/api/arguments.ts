import * as z from "zod";
import { isObject } from "../agent/json.js";
import { Refusal } from "../system/failure.js";
import { orNothing } from "../system/or-nothing.js";
import { clip } from "../system/text.js";

/** The part of JSON Schema that our tools use. */
export interface JsonSchema {
  type?: string;
  description?: string;
  enum?: string[];
  items?: JsonSchema;
  /** Only ever a text or a list of texts. */
  anyOf?: JsonSchema[];
  properties?: Record<string, JsonSchema>;
  required?: string[];
  additionalProperties?: JsonSchema | boolean;
}

const isNoise = (key: string, value: unknown): boolean =>
  ["$schema", "propertyNames", "exclusiveMinimum", "minimum"].includes(key) ||
  value === Number.MAX_SAFE_INTEGER ||
  (key === "additionalProperties" && JSON.stringify(value) === "{}");

const converted = new WeakMap<z.ZodType, JsonSchema>();

/** Without what a reader does not need: every byte of the tool list is in each of the main agent's requests. */
export function jsonSchemaOf(schema: z.ZodType): JsonSchema {
  if (!converted.has(schema)) {
    const whole = z.toJSONSchema(schema, { io: "input" });
    const text = JSON.stringify(whole, (key, value: unknown) => (isNoise(key, value) ? undefined : value));
    converted.set(schema, JSON.parse(text) as JsonSchema);
  }
  return converted.get(schema) as JsonSchema;
}

const fromJsonText = (value: unknown): unknown =>
  typeof value === "string" && /^\s*[[{]/.test(value)
    ? (orNothing((): unknown => JSON.parse(value)) ?? value)
    : value;

/** Splits at commas and spaces, but not inside a rule's brackets. */
function splitList(text: string): string[] {
  const items = [""];
  let depth = 0;
  for (const char of text) {
    depth += char === "(" ? 1 : char === ")" ? -1 : 0;
    if (depth <= 0 && /[,\s]/.test(char)) items.push("");
    else items[items.length - 1] += char;
  }
  return items.filter(Boolean);
}

/** Reads a mistyped value as the obvious thing. What is not obvious is left for validation to refuse. */
export function coerce(value: unknown, schema: JsonSchema, name = ""): unknown {
  const text = typeof value === "string" ? value.trim().toLowerCase() : undefined;
  if (schema.anyOf) {
    const parsed = fromJsonText(value);
    if (!Array.isArray(parsed)) return typeof value === "number" ? String(value) : value;
    return parsed.length === 1 ? parsed[0] : parsed;
  }
  switch (schema.type) {
    case "number":
    case "integer":
      return text !== undefined && /^-?(\d+\.?\d*|\.\d+)$/.test(text) ? Number(text) : value;
    case "boolean":
      return text === "true" ? true : text === "false" ? false : value;
    case "string":
      if (name === "answers" && Array.isArray(value)) return value.join(", ");
      return schema.enum ? (text ?? value) : typeof value === "number" ? String(value) : value;
    case "array": {
      const parsed = fromJsonText(value);
      const items = typeof parsed === "string" ? [parsed] : parsed;
      if (!Array.isArray(items)) return parsed;
      const isWordList = name === "allowed_tools" || name === "task_ids";
      return items.flatMap((item: unknown) =>
        isWordList && typeof item === "string" ? splitList(item) : [coerce(item, schema.items ?? {})],
      );
    }
    case "object": {
      const parsed = fromJsonText(value);
      const { properties, additionalProperties: rest } = schema;
      if (!isObject(parsed) || (!properties && !isObject(rest))) return parsed;
      const entries = Object.entries(parsed).flatMap(([key, item]): [string, unknown][] => {
        if (!properties) return [[key, coerce(item, rest as JsonSchema, name)]];
        if (!Object.hasOwn(properties, key)) return [[key, item]];
        return item === null ? [] : [[key, coerce(item, properties[key] ?? {}, key)]];
      });
      return Object.fromEntries(entries);
    }
    default:
      return value;
  }
}

const pathOf = (path: PropertyKey[]): string =>
  path
    .map((part) => (typeof part === "number" ? `[${part}]` : `.${String(part)}`))
    .join("")
    .replace(/^\./, "");

const schemaAt = (schema: JsonSchema | undefined, path: PropertyKey[]): JsonSchema | undefined =>
  path.reduce((at, part) => (typeof part === "number" ? at?.items : at?.properties?.[String(part)]), schema);

const bare = (name: string): string => name.toLowerCase().replace(/[^a-z]/g, "");

const KINDS: Record<string, string> = {
  int: "a whole number",
  array: "a list",
  object: "an object",
  record: "an object",
  boolean: "true or false",
  string: "text",
};

function describe(issue: z.core.$ZodIssue, schema: JsonSchema, noun: string): string {
  const at = pathOf(issue.path) || `the ${noun}s`;
  switch (issue.code) {
    case "unrecognized_keys": {
      const known = Object.keys(schemaAt(schema, issue.path)?.properties ?? {});
      const [key = ""] = issue.keys;
      const meant = known.find((name) => bare(name) === bare(key));
      const names = issue.keys
        .slice(0, 5)
        .map((name) => `"${pathOf([...issue.path, clip(name, 60)])}"`)
        .join(", ");
      return `unknown ${noun} ${names}: ${meant ? `write "${meant}"` : `the known ones are ${known.join(", ")}`}`;
    }
    case "invalid_type":
      return issue.input === undefined
        ? `${at} is required`
        : `${at} must be ${KINDS[issue.expected] ?? `a ${issue.expected}`}`;
    case "invalid_union":
      return `${at} must be text or a list of texts`;
    case "invalid_value":
      return `${at} must be one of ${issue.values.join(", ")}`;
    case "too_small":
      return issue.origin === "array"
        ? `${at} is empty`
        : `${at} must be ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}`;
    case "too_big":
      return `${at} is over the limit of ${issue.maximum}`;
    default:
      return `${at} ${issue.message}`;
  }
}

/** Validates after coercion; a refusal names each fault by its place. */
export function validate<S extends z.ZodType>(
  input: unknown,
  schema: S,
  noun: string,
  placeOf: (path: PropertyKey[]) => string = () => "",
): z.output<S> {
  const json = jsonSchemaOf(schema);
  const result = schema.safeParse(coerce(input, json), { reportInput: true });
  if (result.success) return result.data;
  const faults = result.error.issues.slice(0, 5).map((issue) => {
    const key = issue.code === "unrecognized_keys" ? issue.keys.slice(0, 1) : [];
    return placeOf([...issue.path, ...key]) + describe(issue, json, noun);
  });
  throw new Refusal("invalid_argument", `${faults.join("; ")}.`);
}
