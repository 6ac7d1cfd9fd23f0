// Shared by the terminal and the page, so it uses nothing of Node or the DOM.
import { escapeOf, plural, someOf } from "../system/text.js";
import type { Verification, WorkSize } from "../task/events.js";

export const hasEnded = (status: string): boolean =>
  ["completed", "failed", "stopped", "interrupted"].includes(status);

/** "Unproved" would sound like an accusation of what may be a plain refactor. */
export const proofLabel = (proof: string): string => (proof === "unproved" ? "no test depends on it" : proof);

/** What a proof says, a sentence to a line. */
export function proofLines({ proof, proved_by, findings = [] }: Verification): string[] {
  const meanings = {
    proved: `proved: ${proved_by ? `${someOf(proved_by, 5)} ${proved_by.length > 1 ? "need" : "needs"} its code to pass` : "the check passes with its code, and fails without it"}`,
    unproved: proofLabel("unproved"),
    suspect: "suspect: the pass may not mean that the work is right",
  };
  return proof ? [meanings[proof], ...findings.map(({ detail }) => detail)] : [];
}

/** How a check went. One with excused failures is never said to have passed. */
export const checkLabel = ({ passed, still_failing }: Verification): string =>
  !passed ? "failed" : still_failing ? "no new failure" : "passed";

/** What else a person should know of a check, a sentence to a line. */
export const checkNotes = ({ cause, still_failing, flaky, flaky_tests, stale }: Verification): string[] =>
  [
    cause,
    still_failing && `Still failing, as without this work: ${someOf(still_failing, 20)}.`,
    flaky &&
      `It is flaky: ${flaky_tests ? someOf(flaky_tests, 20) : "the check"} failed, and then passed on the same files.`,
    stale && "It is stale: the files were edited since.",
  ].flatMap((line) => line ?? []);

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

export const sizeText = ({ files, added, removed }: Partial<WorkSize>): string =>
  files ? plural(files, "file") + (added === undefined ? "" : ` +${added} -${removed}`) : "";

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
