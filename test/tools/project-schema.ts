import { join } from "node:path";
import { format, resolveConfig } from "prettier";
import * as z from "zod";
import { projectSchema } from "../../src/daemon/settings/project-file.js";
import { CHECKOUT } from "../support/programs.js";

export const PROJECT_SCHEMA = join(CHECKOUT, "docs", "project.schema.json");

/** The project file's JSON Schema. The two `allow` keys tell VS Code and Cursor that it is JSON with comments. */
export async function projectSchemaText() {
  const schema = z.toJSONSchema(projectSchema, { io: "input", target: "draft-7" });
  const whole = {
    ...schema,
    title: ".claude-orchestrator.json",
    allowComments: true,
    allowTrailingCommas: true,
  };
  return format(JSON.stringify(whole), { ...(await resolveConfig(PROJECT_SCHEMA)), parser: "json" });
}
