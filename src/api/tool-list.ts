// The bundler replaces this module with its value, which takes 30 ms to work out.
import { TOOLS } from "./tools/index.js";

export const TOOL_LIST = {
  tools: TOOLS.map(({ name, description, inputSchema, annotations }) => ({
    name,
    description,
    inputSchema,
    annotations,
  })),
};
