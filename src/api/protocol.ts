// What the daemon and its own clients agree on beside MCP. Commands load this, so it imports no tool.

export const TASKS_URI = "orchestrator://tasks";
export const taskUri = (id: string): string => `${TASKS_URI}/${id}`;
export const promptUri = (id: string): string => `${taskUri(id)}/prompt`;
export const logUri = (id: string): string => `${taskUri(id)}/log`;
export const overviewUri = (withOlder: boolean): string => `orchestrator://overview${withOlder ? "/all" : ""}`;

/** In a call's `_meta`, asks for the tool's data too. In a resource's notice, holds what has changed. */
export const DATA_KEY = "orchestrator/data";

/** Begins the method of each request that only a person's client may make. */
export const REQUEST_PREFIX = "orchestrator/";
