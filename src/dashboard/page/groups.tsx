import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { ConversationView } from "../../api/conversation-view.js";
import type { Offer } from "../../api/offers.js";
import { plural } from "../../system/text.js";
import { costText } from "../format.js";
import { Button } from "./parts.js";
import { Row } from "./row.js";

export interface ListProps {
  rows: ConversationView[];
  /** The conversations that are to land. */
  chosen: Set<string>;
  choose: (conversations: string[], isChosen: boolean) => void;
}

interface GroupProps extends ListProps {
  title: string;
  level?: "h2" | "h3";
}

const FIRST_ROWS = 25;
const MORE_ROWS = 200;

export const isOffered = ({ offers }: ConversationView, what: Offer["do"]): boolean =>
  offers.some((offer) => offer.do === what);

/** Work that may be merged may be landed instead. */
export const isLandable = (row: ConversationView): boolean => isOffered(row, "merge");

export function Group({ title, level = "h3", rows, chosen, choose }: GroupProps): JSX.Element | null {
  const [shown, setShown] = useState(FIRST_ROWS);
  if (rows.length === 0) return null;
  const Heading = level;
  const cost = rows.reduce((sum, { cost_usd = 0 }) => sum + cost_usd, 0);
  const isShort = rows.some(({ unpriced }) => unpriced);
  return (
    <section class={level === "h2" ? "card stack" : "stack"} aria-label={title}>
      <div class="bar">
        <Heading class="grow">{title}</Heading>
        <span class="soft figures">
          {plural(rows.length, "task")} · {costText(cost, isShort)}
        </span>
      </div>
      <ul class="rows">
        {rows.slice(0, shown).map((row) => (
          <li key={row.conversation}>
            <span class="choice">
              {isLandable(row) && (
                <input
                  type="checkbox"
                  aria-label={`Land ${row.name}`}
                  checked={chosen.has(row.conversation)}
                  onChange={(event) => choose([row.conversation], event.currentTarget.checked)}
                />
              )}
            </span>
            <Row row={row} />
          </li>
        ))}
      </ul>
      {rows.length > shown && (
        <Button onClick={() => setShown(shown + MORE_ROWS)}>Show more ({rows.length - shown} left)</Button>
      )}
    </section>
  );
}
