import { readTextLines } from "../system/lines.js";

export const MAX_CALL_BYTES = 8 * 1024 * 1024;

const EDGE_BYTES = 200;

export type RequestId = string | number;

interface LineHandlers {
  line: (text: string) => void;
  /** A line past the limit, which was not kept. */
  oversized?: (id: RequestId | undefined) => void;
}

/** Returns a handler for a stream's chunks. With `oversized`, it holds at most the limit of one call. */
export function readLines({ line, oversized }: LineHandlers): (chunk: Buffer) => void {
  const limit = oversized && {
    maxBytes: MAX_CALL_BYTES,
    overlong: (head: Buffer, tail: Buffer) =>
      oversized(idIn(head.subarray(0, EDGE_BYTES).toString() + tail.subarray(-EDGE_BYTES).toString())),
  };
  return readTextLines((text) => void (text.trim() && line(text)), limit).write;
}

// Clients write a request's id before or after its params, so the line's two ends are enough.
function idIn(edges: string): RequestId | undefined {
  const found =
    /^\s*\{[^{]*?"id"\s*:\s*(\d+|"[^"\\\p{Cc}]*")/u.exec(edges) ??
    /"id"\s*:\s*(\d+|"[^"\\\p{Cc}]*")[^{}]*\}\s*$/u.exec(edges);
  const id = found?.[1];
  return id === undefined ? undefined : id.startsWith('"') ? id.slice(1, -1) : Number(id);
}

export const toolError = (id: RequestId, code: string, message: string): string =>
  JSON.stringify({
    jsonrpc: "2.0",
    id,
    result: {
      isError: true,
      content: [{ type: "text", text: JSON.stringify({ error: { code, message } }) }],
    },
  });

export const protocolError = (id: RequestId | undefined, code: number, message: string): string =>
  JSON.stringify({ jsonrpc: "2.0", id, error: { code, message } });

export function oversizedError(id: RequestId | undefined): string {
  const message =
    "The call is larger than the limit of 8 MB. Put long text in a file and name it, or send fewer tasks at once.";
  return id === undefined ? protocolError(id, -32600, message) : toolError(id, "invalid_argument", message);
}
