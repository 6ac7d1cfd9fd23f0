import type { ServerResponse } from "node:http";
import { auditTime, concatMap, filter, Subscription } from "rxjs";
import type { Session } from "../client/session.js";
import { type Overview, OVERVIEW_URI, type OverviewUpdate } from "../wire/resources.js";

const REFRESH_MS = 150;
// A page that is this far behind is dropped; it reconnects and starts afresh.
const MAX_BACKLOG_BYTES = 8 * 1024 * 1024;

/** Pushes the daemon's overview to open pages: whole at first, then only the tasks that changed. */
export class Feed {
  private readonly pages = new Set<ServerResponse>();
  private readonly following = new Subscription();
  private overview: Overview = { tasks: [], total: 0, spend: {} };
  private sent = new Map<string, string>();

  private constructor(private readonly session: Session) {}

  static async open(session: Session): Promise<Feed> {
    const feed = new Feed(session);
    // Reading while disconnected would start a daemon that the user has just stopped.
    const stale$ = session.updated$.pipe(
      auditTime(REFRESH_MS),
      filter(() => session.connected$.value),
    );
    feed.following.add(stale$.pipe(concatMap(() => feed.refresh().catch(() => undefined))).subscribe());
    feed.following.add(session.connected$.subscribe(() => feed.push(feed.pages, { tasks: [] })));
    await session.subscribe(OVERVIEW_URI);
    await feed.refresh();
    return feed;
  }

  async refresh(): Promise<void> {
    const earlier = this.sent;
    this.overview = JSON.parse(await this.session.read(OVERVIEW_URI)) as Overview;
    this.sent = new Map(this.overview.tasks.map((task) => [task.id, JSON.stringify(task)]));
    this.push(this.pages, {
      tasks: this.overview.tasks.filter(({ id }) => earlier.get(id) !== this.sent.get(id)),
      removed: [...earlier.keys()].filter((id) => !this.sent.has(id)),
    });
  }

  serve(page: ServerResponse): void {
    page.writeHead(200, { "content-type": "text/event-stream" }).write("retry: 1000\n\n");
    this.pages.add(page.on("close", () => this.pages.delete(page)));
    this.push([page], { tasks: this.overview.tasks, isWhole: true });
  }

  close(): void {
    this.following.unsubscribe();
  }

  private push(
    pages: Iterable<ServerResponse>,
    change: Pick<OverviewUpdate, "tasks" | "removed" | "isWhole">,
  ): void {
    const update: OverviewUpdate = {
      ...this.overview,
      ...change,
      isConnected: this.session.connected$.value,
    };
    const event = `data: ${JSON.stringify(update)}\n\n`;
    for (const page of pages) {
      if (page.writableLength > MAX_BACKLOG_BYTES) page.destroy();
      else page.write(event);
    }
  }
}
