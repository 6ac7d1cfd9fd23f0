import { concat, exhaustMap, filter, interval, merge, Subscription, timer } from "rxjs";
import { audit, last } from "rxjs";
import type { WebSocket } from "ws";
import type { Session } from "../client/session.js";
import { dial } from "../relay/dial.js";
import type { Desk, PageUpdate } from "../wire/desk.js";
import { homePath } from "../wire/home.js";
import { DESK_METHOD, OVERVIEW_URI, type Overview } from "../wire/resources.js";

const REFRESH_MS = 150;
const LOOK_FOR_DAEMON_MS = 1000;
// The date and the settings change with no event.
const ANYWAY_MS = 30_000;
// A page that is this far behind is dropped; it reconnects and starts afresh.
const MAX_BACKLOG_BYTES = 8 * 1024 * 1024;

/** Pushes the report and the tasks to open pages: whole at first, then only what changed. */
export class Feed {
  private readonly pages = new Set<WebSocket>();
  private readonly following = new Subscription();
  private overview: Overview = { tasks: [], total: 0, spend: {}, today: "", shortDays: [] };
  private desk: Desk = { rows: [], omitted: 0 };
  /** What the report was last read for. It costs reading journals, so a new log line is no reason. */
  private deskKey = "";
  private withOlder = false;
  private sent = new Map<string, string>();
  private turn: Promise<unknown> = Promise.resolve();

  private constructor(private readonly session: Session) {}

  static async open(session: Session): Promise<Feed> {
    const feed = new Feed(session);
    const { updated$, connected$ } = session;
    // Reading while there is no daemon would start one that the user has just stopped.
    const back$ = interval(LOOK_FOR_DAEMON_MS).pipe(
      filter(() => !connected$.value),
      exhaustMap(isDaemonRunning),
      filter(Boolean),
    );
    const stale$ = merge(updated$, interval(ANYWAY_MS)).pipe(
      audit(() => concat(feed.turn, timer(REFRESH_MS)).pipe(last())),
      filter(() => connected$.value),
    );
    feed.following.add(merge(stale$, back$).subscribe(() => void feed.refresh().catch(() => undefined)));
    feed.following.add(connected$.subscribe(() => feed.push(feed.pages, { tasks: [] })));
    await session.subscribe(OVERVIEW_URI);
    await feed.refresh();
    return feed;
  }

  /** One at a time, so that no page goes back to an older state. */
  refresh(withOlder = this.withOlder): Promise<void> {
    this.withOlder = withOlder;
    const done = this.turn.then(() => this.read());
    this.turn = done.catch(() => undefined);
    return done;
  }

  serve(page: WebSocket): void {
    this.pages.add(page.on("error", () => undefined).on("close", () => this.pages.delete(page)));
    this.push([page], { tasks: this.overview.tasks, desk: this.desk, isWhole: true });
  }

  close(): void {
    this.following.unsubscribe();
    for (const page of this.pages) page.terminate();
  }

  private async read(): Promise<void> {
    const overview = JSON.parse(await this.session.read(OVERVIEW_URI)) as Overview;
    const key = JSON.stringify([this.withOlder, overview.today, overview.tasks], (name, value: unknown) =>
      name === "activity" || name === "updatedAt" ? undefined : value,
    );
    const desk =
      key === this.deskKey
        ? undefined
        : ((await this.session.request(DESK_METHOD, { older: this.withOlder })) as Desk);
    const earlier = this.sent;
    [this.overview, this.deskKey, this.desk] = [overview, key, desk ?? this.desk];
    this.sent = new Map(overview.tasks.map((task) => [task.id, JSON.stringify(task)]));
    this.push(this.pages, {
      desk,
      tasks: overview.tasks.filter(({ id }) => earlier.get(id) !== this.sent.get(id)),
      removed: [...earlier.keys()].filter((id) => !this.sent.has(id)),
    });
  }

  private push(
    pages: Iterable<WebSocket>,
    change: Pick<PageUpdate, "tasks" | "desk" | "removed" | "isWhole">,
  ): void {
    const update: PageUpdate = { ...this.overview, ...change, isConnected: this.session.connected$.value };
    const text = JSON.stringify(update);
    for (const page of pages) {
      if (page.bufferedAmount > MAX_BACKLOG_BYTES) page.terminate();
      else page.send(text);
    }
  }
}

async function isDaemonRunning(): Promise<boolean> {
  const dialed = await dial(homePath(), "status").catch(() => undefined);
  dialed?.socket.destroy();
  return dialed?.greeting.daemon === "status";
}
