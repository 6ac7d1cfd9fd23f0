import type { JSX } from "preact";
import { useState } from "preact/hooks";

export interface Page {
  text: string;
  next?: number;
}

/** A long text whose later pages load on request. Give it a new key when its first page changes. */
export function Paged({
  first,
  load,
  show,
}: {
  first: Page;
  load: (offset: number) => Promise<Page>;
  show: (text: string) => JSX.Element;
}): JSX.Element {
  const [{ text, next }, setPage] = useState(first);
  const more = async (offset: number): Promise<void> => {
    const page = await load(offset);
    setPage({ text: text + page.text, next: page.next });
  };
  return (
    <>
      {show(text)}
      {next !== undefined && <button onClick={() => void more(next)}>Show more</button>}
    </>
  );
}
