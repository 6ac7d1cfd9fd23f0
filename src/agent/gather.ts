import { Observable, type MonoTypeOperatorFunction } from "rxjs";
import type { CliEvent } from "./cli-event.js";

/** Log lines that arrive together go on as one event, with only the newest text. Each event costs a new state of the task. */
export const gatherLogs = (): MonoTypeOperatorFunction<CliEvent> => (event$) =>
  new Observable((subscriber) => {
    let texts: string[] = [];
    let newestText: CliEvent | undefined;

    const flush = (): void => {
      const [lines, text] = [texts, newestText];
      [texts, newestText] = [[], undefined];
      if (lines.length > 0) subscriber.next({ type: "logs", texts: lines });
      if (text) subscriber.next(text);
    };

    return event$.subscribe({
      next(event) {
        if (event.type !== "log" && event.type !== "text") {
          flush();
          return subscriber.next(event);
        }
        if (texts.length === 0 && !newestText) queueMicrotask(flush);
        if (event.type === "log") texts.push(event.text);
        else newestText = event;
      },
      error: (error) => subscriber.error(error),
      complete() {
        flush();
        subscriber.complete();
      },
    });
  });
