import { parsePatch } from "diff";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { ReviewedFile } from "../../api/changes/review.js";
import { escapeControls } from "../format.js";
import { useLoaded } from "./hooks.js";
import { Button } from "./parts.js";
import { ask } from "./server.js";

const FIRST_LINES = 2000;

const MODES: Record<string, string> = {
  "100644": "It is no longer executable.",
  "100755": "It is executable.",
  "120000": "It is a symbolic link.",
};

/** A task, or a commit in its repository. */
export interface Source {
  task_id: string;
  commit?: string;
}

interface Line {
  part: "hunk" | "added" | "removed" | "context";
  old?: number;
  now?: number;
  text: string;
}

function linesOf(patch: string): Line[] {
  // A file that became a link is two patches.
  const hunks = parsePatch(patch).flatMap((file) => file.hunks);
  return hunks.flatMap(({ oldStart: old, newStart: now, lines }): Line[] => [
    { part: "hunk", text: `from line ${now}` },
    ...lines.map((text): Line => {
      if (text.startsWith("+")) return { part: "added", now: now++, text };
      if (text.startsWith("-")) return { part: "removed", old: old++, text };
      return text.startsWith("\\")
        ? { part: "hunk", text }
        : { part: "context", old: old++, now: now++, text };
    }),
  ]);
}

/** What a patch without lines says, such as a change of mode. */
const summaryOf = ({ added, isUntouched }: ReviewedFile, patch: string): string =>
  isUntouched
    ? "It is in the way, and there are no lines to compare. Yours stays as it is."
    : added === undefined
      ? "A binary file."
      : patch.startsWith("[")
        ? patch
        : "No line changes.";

export function Patch({ source, file }: { source: Source; file: ReviewedFile }): JSX.Element {
  const [shown, setShown] = useState(FIRST_LINES);
  const asked = useLoaded(
    () => (file.patch === undefined ? ask("review", { ...source, path: file.path }) : undefined),
    file,
  );
  const patch = file.patch ?? asked.value?.files[0]?.patch;
  const lines = useMemo(() => linesOf(patch ?? ""), [patch]);
  if (patch === undefined) return <p class="soft">{asked.problem ?? "Loading…"}</p>;
  const mode = /^(?:new mode (\d+)|new file mode (100755|120000))$/m.exec(
    patch.slice(0, patch.indexOf("\n@@") >>> 0),
  );
  return (
    <>
      {mode && <p class="soft">{MODES[mode[1] ?? mode[2] ?? ""]}</p>}
      {lines.length === 0 ? (
        <p class="soft">{summaryOf(file, patch)}</p>
      ) : (
        <div class="patch" tabIndex={0} role="group" aria-label={`Changes to ${file.path}`}>
          {lines.slice(0, shown).map(({ part, old, now, text }, at) => (
            <div key={at} class={part}>
              <span class="number">{old}</span>
              <span class="number">{now}</span>
              <span>{escapeControls(text.replace(/\r$/, "␍"))}</span>
            </div>
          ))}
        </div>
      )}
      {lines.length > shown && (
        <Button onClick={() => setShown(shown + FIRST_LINES)}>
          Show more lines ({lines.length - shown} left)
        </Button>
      )}
    </>
  );
}
