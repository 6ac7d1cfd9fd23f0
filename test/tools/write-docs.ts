import { writeFileSync } from "node:fs";
import { REFERENCE, toolReference } from "./tool-reference.js";

writeFileSync(REFERENCE, await toolReference());
