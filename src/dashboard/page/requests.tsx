// A click must never reach a request that its person has not read. So requests keep the order in which they came,
// and one that closes leaves its room empty for as long as the pointer is in it.
import type { ComponentChildren, JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { ConversationView } from "../../api/conversation-view.js";
import { escapeControls } from "../format.js";
import { answered } from "./drafts.js";
import { RequestForm } from "./request-form.js";
import { Row } from "./row.js";
import { useFeed } from "./use-feed.js";

interface Place {
  requestId: string;
  row: ConversationView;
}

export function Requests({ rows, withRows }: { rows: ConversationView[]; withRows?: boolean }): JSX.Element {
  const feed = useFeed();
  const [pointedAt, setPointedAt] = useState<string>();
  const places = useRef<Place[]>([]);
  const open = new Map(
    rows.toReversed().flatMap((row) => {
      const requestId = feed.byId.get(row.task_id)?.request_id;
      return requestId ? [[requestId, row] as const] : [];
    }),
  );
  const kept = places.current.filter(({ requestId }) => requestId === pointedAt || open.has(requestId));
  const added = [...open].filter(([id]) => !kept.some(({ requestId }) => requestId === id));
  places.current = [...kept, ...added.map(([requestId, row]) => ({ requestId, row }))];

  return (
    <div class="stack requests">
      {places.current.map(({ requestId, row }) => (
        <Room
          key={requestId}
          isOpen={open.has(requestId)}
          note={`${row.name}: ${answered.has(requestId) ? "answered." : "this is no longer asked here."}`}
          onPoint={(isIn) => setPointedAt(isIn ? requestId : undefined)}
        >
          {withRows && <Row row={open.get(requestId) ?? row} />}
          <RequestForm taskId={row.task_id} requestId={requestId} />
        </Room>
      ))}
    </div>
  );
}

interface RoomProps {
  isOpen: boolean;
  /** What it says once it is closed. */
  note: string;
  onPoint: (isIn: boolean) => void;
  children: ComponentChildren;
}

function Room({ isOpen, note, onPoint, children }: RoomProps): JSX.Element {
  const room = useRef<HTMLDivElement>(null);
  const height = useRef<number | undefined>(undefined);
  // Read before the content goes.
  height.current = isOpen ? undefined : (height.current ?? room.current?.getBoundingClientRect().height);
  return (
    <div
      class="request stack"
      ref={room}
      style={{ height: height.current }}
      onPointerEnter={() => onPoint(true)}
      onPointerLeave={() => onPoint(false)}
    >
      {isOpen ? children : <p class="soft">{escapeControls(note)}</p>}
    </div>
  );
}
