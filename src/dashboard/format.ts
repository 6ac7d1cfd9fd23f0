// Shared by the terminal and the page, so it uses nothing of Node or the DOM.
import { escapeOf, plural } from "../system/text.js";

export const hasEnded = (status: string): boolean =>
  ["completed", "failed", "stopped", "interrupted"].includes(status);

export const PROOFS: Record<string, string> = {
  proved: "the check needs its changes, and the starting tests pass too",
  unproved: "the check does not show that its changes do anything",
  suspect: "the pass may not mean that the work is right",
};

export const dollars = (usd: number | undefined): string =>
  usd === undefined ? "–" : `$${usd.toFixed(usd > 0 && usd < 0.1 ? 3 : 2)}`;

/** A cost, marked if some of what was spent may be missing from it. */
export const costText = (usd: number | undefined, isShort: unknown): string =>
  !isShort ? dollars(usd) : usd ? `at least ${dollars(usd)}` : "unpriced";

export const allowanceText = (allowance: { limit: string; left_percent: number }[]): string =>
  allowance
    .map(({ limit, left_percent }) => `${left_percent}% left of ${limit.replaceAll("_", " ")}`)
    .join(", ");

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 60) return ms < 9950 ? `${(Math.max(0, ms) / 1000).toFixed(1)}s` : `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes}m ${seconds % 60}s`;
  const hours = Math.floor(minutes / 60);
  return hours < 48 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d`;
}

export const ago = (ms: number): string => (ms < 60_000 ? "just now" : `${duration(ms).split(" ")[0]} ago`);

export const sizeText = ({
  files,
  added,
  removed,
}: {
  files?: number;
  added?: number;
  removed?: number;
}): string => (files ? plural(files, "file") + (added === undefined ? "" : ` +${added} -${removed}`) : "");

export type PatchPart = "file" | "hunk" | "added" | "removed" | "context";

const HUNK_LINES: Record<string, PatchPart> = { "+": "added", "-": "removed" };

/** Each line of a patch with what it is. Inside a hunk, "--- x" is a removed line and not a header. */
export function patchLines(patch: string): { part: PatchPart; text: string }[] {
  let isInHunk = false;
  return patch
    .split("\n")
    .slice(0, patch.endsWith("\n") || patch === "" ? -1 : undefined)
    .map((text) => {
      if (text.startsWith("diff --git ")) isInHunk = false;
      if (text.startsWith("@@")) isInHunk = true;
      if (!isInHunk) return { part: "file", text };
      return { part: text.startsWith("@@") ? "hunk" : (HUNK_LINES[text.charAt(0)] ?? "context"), text };
    });
}

// Control characters, and the marks that make text read in another order than it runs.
const UNSAFE = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Shows such characters as escapes, which in JSON also mean the same. */
export const escapeControls = (text: string): string => text.replace(UNSAFE, escapeOf);

const PAYERS: Record<string, string> = {
  subscription: "your subscription",
  api_key: "an API key, and not a subscription",
  provider: "your cloud provider or gateway",
};

export const billingText = (billing: string): string => `Billed to ${PAYERS[billing] ?? billing}.`;
