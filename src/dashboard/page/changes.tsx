import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Review, ReviewedFile } from "../../api/changes/review.js";
import { plural } from "../../system/text.js";
import { escapeControls } from "../format.js";
import type { Loaded } from "./hooks.js";
import { Badge, Button, Notice, Said, Section } from "./parts.js";
import { Patch, type Source } from "./patch.js";

const FIRST_FILES = 200;

const marksOf = (
  { change, from, added, removed, isTest, isSuspect, isUntouched }: ReviewedFile,
  isConflict: boolean,
): JSX.Element => (
  <>
    <span class="soft figures">
      {!isUntouched &&
        `${from === undefined ? change : "renamed"} · ${added === undefined ? "binary" : `+${added} −${removed}`}`}
    </span>
    {isTest && <Badge status="test" />}
    {isSuspect && <Badge status="suspect" />}
    {isConflict && <Badge status="conflict" />}
  </>
);

const nameOf = ({ path, from }: ReviewedFile): string =>
  escapeControls(from === undefined ? path : `${from} → ${path}`);

export function Changes({
  source,
  changes: { value: review, problem },
}: {
  source: Source;
  changes: Loaded<Review>;
}): JSX.Element | null {
  const [chosen, setChosen] = useState<string>();
  const [listed, setListed] = useState(FIRST_FILES);
  if (!review) return <Notice tone="queued">{problem}</Notice>;
  const { files, isMerge, notes, conflicts } = review;
  // It opens at what the verdict above it is about.
  const first = files.find(({ path, isSuspect }) => isSuspect || conflicts.includes(path));
  const at = Math.max(
    0,
    files.findIndex(({ path }) => path === (chosen ?? first?.path)),
  );
  const file = files[at];
  const step = (label: string, to: ReviewedFile | undefined): JSX.Element => (
    <Button isOff={!to} onClick={() => setChosen(to?.path)}>
      {label}
    </Button>
  );

  return (
    <Section
      title={`${isMerge ? "What a merge would write" : "What it changed"}: ${plural(files.length, "file")}`}
    >
      <Notice tone="failed">{problem}</Notice>
      {notes.map((fact) => (
        <Said key={fact.cause} fact={fact} />
      ))}
      <ul class="files">
        {files.slice(0, listed).map((one) => (
          <li key={one.path}>
            <button type="button" class="bar" aria-current={one === file} onClick={() => setChosen(one.path)}>
              <span class="grow">{nameOf(one)}</span>
              {marksOf(one, conflicts.includes(one.path))}
            </button>
          </li>
        ))}
      </ul>
      {files.length > listed && (
        <Button onClick={() => setListed(listed + FIRST_FILES)}>
          List more files ({files.length - listed} left)
        </Button>
      )}
      {file && (
        <>
          <div class="bar">
            <strong class="grow">{nameOf(file)}</strong>
            {files.length > 1 && (
              <>
                <span class="soft figures">
                  {at + 1} of {files.length}
                </span>
                {step("Previous file", files[at - 1])}
                {step("Next file", files[at + 1])}
              </>
            )}
          </div>
          <Patch key={file.path} source={source} file={file} />
        </>
      )}
    </Section>
  );
}
