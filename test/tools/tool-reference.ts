import { join } from "node:path";
import { format, resolveConfig } from "prettier";
import { jsonSchemaOf } from "../../src/api/arguments.js";
import { TOOLS } from "../../src/api/tools/index.js";
import { taskOptions } from "../../src/task/options.js";
import { CHECKOUT } from "../support/programs.js";

export const REFERENCE = join(CHECKOUT, "docs", "reference", "tools.md");

const OPTIONS = jsonSchemaOf(taskOptions).properties;
const prose = (text = "") => text.replace(/[*|]/g, "\\$&");

const typeOf = (schema) =>
  schema.enum?.map((value) => `\`${value}\``).join(", ") ??
  schema.anyOf?.map(typeOf).join(", or ") ??
  (schema.type === "array" ? `list of ${typeOf(schema.items)}` : schema.type);

function table({ properties, required = [] }, heading) {
  const rows = Object.entries(properties).map(
    ([name, schema]) =>
      `| \`${name}\`${required.includes(name) ? " (required)" : ""} | ${typeOf(schema)} | ${prose(schema.description)} |`,
  );
  return [`| ${heading} | Type | Meaning |`, "| - | - | - |", ...rows].join("\n");
}

/** The fields of an answer, each with its note and the fields inside it. */
function fieldsOf(schema) {
  const { properties = {}, items, anyOf = [] } = schema;
  if (items) return fieldsOf(items);
  const all = Object.assign({}, properties, ...anyOf.map((choice) => choice.properties));
  const fields = Object.entries(all).map(([name, field]) => {
    const notes = [field.description, fieldsOf(field)].filter(Boolean).join(": ");
    return `\`${name}\`${notes && ` (${notes})`}`;
  });
  return fields.join(", ");
}

function answerOf(name, answer) {
  const twin = TOOLS.find((other) => other.answer === answer).name;
  if (twin !== name) return `As \`${twin}\`.`;
  const schema = jsonSchemaOf(answer);
  return `${fieldsOf(schema)}. ${schema.description ?? ""}`;
}

function section({ name, description, inputSchema, answer }) {
  const takesOptions = Object.keys(OPTIONS).every((option) => option in inputSchema.properties);
  const own = Object.entries(inputSchema.properties).filter(
    ([argument]) => !takesOptions || !(argument in OPTIONS),
  );
  const parts = [
    `## ${name}`,
    prose(description),
    table({ ...inputSchema, properties: Object.fromEntries(own) }, "Argument"),
  ];
  return [
    ...parts,
    ...(takesOptions ? ["It also takes the [task options](#task-options)."] : []),
    `**Answer:** ${answerOf(name, answer)}`,
  ].join("\n\n");
}

export async function toolReference() {
  const page = [
    "<!-- Generated from the tools' schemas by `npm run docs`. -->",
    "# Tools",
    "[Tasks](tasks.md) explains statuses, and [Limits and formats](limits.md) the form of answers. [Worktrees](worktrees.md), [Checks](checks.md) and [What a pass proves](prove.md) explain the options.",
    "## Task options",
    table({ properties: OPTIONS }, "Option"),
    ...TOOLS.map(section),
  ];
  return format(page.join("\n\n"), { ...(await resolveConfig(REFERENCE)), parser: "markdown" });
}
