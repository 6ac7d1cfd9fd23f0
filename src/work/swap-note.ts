import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Checkout } from "./checkout.js";

/** While `prove` has other files in a worktree, this says what to put back. It outlasts whatever is killed. */
export interface SwapNote {
  /** The task's own files, as a commit. */
  own: string;
  /** The tree that is in their place. */
  mix: string;
}

export const swapNoteFile = ({ notesFolder }: Checkout): string => join(notesFolder, "swapped.json");

export const swapNoteOf = (checkout: Checkout): SwapNote | undefined =>
  existsSync(swapNoteFile(checkout))
    ? (JSON.parse(readFileSync(swapNoteFile(checkout), "utf8")) as SwapNote)
    : undefined;
