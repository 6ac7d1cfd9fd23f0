import { writeFileSync } from "node:fs";
import { PROJECT_SCHEMA, projectSchemaText } from "./project-schema.js";
import { REFERENCE, toolReference } from "./tool-reference.js";

writeFileSync(PROJECT_SCHEMA, await projectSchemaText());
writeFileSync(REFERENCE, await toolReference());
