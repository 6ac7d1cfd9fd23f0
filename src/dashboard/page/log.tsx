import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { escapeControls } from "../format.js";
import { useLoaded } from "./hooks.js";
import { Section } from "./parts.js";
import { call } from "./server.js";

const PAGE_LINES = 200;
// A reader at the end of a flood is better served by its newest lines than by all of them.
const MAX_FOLLOWED = 2000;

/** The lines after number `from`, up to number `to`. */
interface Lines {
  from: number;
  to: number;
  texts: string[];
}

async function linesBetween(task_id: string, from: number, to: number): Promise<string[]> {
  const texts: string[] = [];
  for (let cursor = from; cursor < to;) {
    const { lines = [] } = await call("get_task_status", { task_id, logs_after: cursor });
    texts.push(...lines.filter(({ n }) => n <= to).map(({ text }) => text));
    cursor = lines.at(-1)?.n ?? to;
  }
  return texts;
}

/** Follows its end. Once the reader has scrolled up it holds still, and earlier lines load above. */
export function Log({ taskId, version }: { taskId: string; version: string }): JSX.Element {
  const list = useRef<HTMLOListElement>(null);
  const own = useRef({
    lines: undefined as Lines | undefined,
    isAtEnd: true,
    wantsEarlier: false,
    top: 0,
    first: null as HTMLElement | null,
  }).current;

  const { value: lines, reload } = useLoaded(async () => {
    const { logCount: end } = await call("get_task_status", { task_id: taskId });
    const start = Math.max(0, end - PAGE_LINES);
    const known =
      own.lines && !(own.isAtEnd && end - own.lines.from > MAX_FOLLOWED)
        ? own.lines
        : { from: start, to: start, texts: [] };
    const from = own.wantsEarlier ? Math.max(0, known.from - PAGE_LINES) : known.from;
    const to = Math.min(end, known.to + MAX_FOLLOWED);
    own.wantsEarlier = false;
    const [before, after] = await Promise.all([
      linesBetween(taskId, from, known.from),
      linesBetween(taskId, known.to, to),
    ]);
    return (own.lines = { from, to, texts: [...before, ...known.texts, ...after] });
  }, version);

  useLayoutEffect(() => {
    const element = list.current;
    if (!element) return;
    if (own.isAtEnd) element.scrollTop = element.scrollHeight;
    else if (own.first?.isConnected) element.scrollTop += own.first.offsetTop - own.top;
    own.first = element.querySelector("li");
    own.top = own.first?.offsetTop ?? 0;
  }, [lines]);

  const loadEarlier = (): void => {
    [own.wantsEarlier, own.isAtEnd] = [true, false];
    reload();
  };
  const onScroll = ({
    currentTarget: { scrollTop, clientHeight, scrollHeight },
  }: JSX.TargetedEvent<HTMLOListElement>): void => {
    own.isAtEnd = scrollTop + clientHeight >= scrollHeight - 4;
    if (scrollTop < 40 && !own.isAtEnd && lines?.from) loadEarlier();
  };

  return (
    <Section
      title={
        <>
          Log{" "}
          <span class="soft">{lines?.from ? `${lines.from} earlier lines load as you scroll up` : ""}</span>
        </>
      }
    >
      {lines?.texts.length ? (
        <ol class="log" tabIndex={0} aria-label="Log" ref={list} onScroll={onScroll}>
          {lines.texts.map((text, at) => (
            <li key={lines.from + at}>{escapeControls(text)}</li>
          ))}
        </ol>
      ) : (
        <p class="soft">Nothing yet.</p>
      )}
    </Section>
  );
}
