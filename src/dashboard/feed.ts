import {
  BehaviorSubject,
  exhaustMap,
  filter,
  firstValueFrom,
  interval,
  share,
  Subscription,
  switchMap,
} from "rxjs";
import type { WebSocket } from "ws";
import { foldOverview, NO_OVERVIEW, type OverviewChange } from "../api/overview.js";
import { greetingFor } from "../daemon/client/dial.js";
import type { Session } from "../daemon/client/session.js";
import { homePath } from "../system/home.js";

const LOOK_FOR_DAEMON_MS = 1000;
// A page that is this far behind is dropped; it reconnects and starts afresh.
const MAX_BACKLOG_BYTES = 8 * 1024 * 1024;

export interface PageUpdate {
  change?: OverviewChange;
  isConnected: boolean;
}

/** Passes the overview's changes on to the open pages, and folds them for the next page that opens. */
export class Feed {
  private readonly pages = new Set<WebSocket>();
  private readonly following = new Subscription();
  private readonly withOlder$ = new BehaviorSubject(false);
  private overview = NO_OVERVIEW;

  private constructor(private readonly session: Session) {}

  static async open(session: Session): Promise<Feed> {
    const feed = new Feed(session);
    const change$ = feed.withOlder$.pipe(
      switchMap((withOlder) => session.overviewChanges(withOlder)),
      share(),
    );
    // Asking while there is no daemon would start one that the user has just stopped.
    const back$ = interval(LOOK_FOR_DAEMON_MS).pipe(
      filter(() => !session.connected$.value),
      exhaustMap(() => greetingFor(homePath(), "status").catch(() => undefined)),
      filter((greeting) => greeting?.daemon === "status"),
    );
    feed.following.add(
      change$.subscribe((change) => {
        feed.overview = foldOverview(feed.overview, change);
        feed.push(feed.pages, change);
      }),
    );
    feed.following.add(back$.subscribe(() => void session.reconnect().catch(() => undefined)));
    feed.following.add(session.connected$.subscribe(() => feed.push(feed.pages)));
    await firstValueFrom(change$);
    return feed;
  }

  showOlder(): void {
    this.withOlder$.next(true);
  }

  serve(page: WebSocket): void {
    this.pages.add(page.on("error", () => undefined).on("close", () => this.pages.delete(page)));
    this.push([page], { ...this.overview, isWhole: true });
  }

  close(): void {
    this.following.unsubscribe();
    for (const page of this.pages) page.terminate();
  }

  private push(pages: Iterable<WebSocket>, change?: OverviewChange): void {
    const text = JSON.stringify({ change, isConnected: this.session.connected$.value } satisfies PageUpdate);
    for (const page of pages) {
      if (page.bufferedAmount > MAX_BACKLOG_BYTES) page.terminate();
      else page.send(text);
    }
  }
}
