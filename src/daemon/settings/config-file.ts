import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { ignoreElements, interval, merge, Subject, tap } from "rxjs";
import { validate } from "../../api/arguments.js";
import { errnoOf, messageOf, Refusal } from "../../system/failure.js";
import { decodeText } from "../../system/text.js";
import { settingsSchema, type Settings, type SettingsSource } from "../../task/settings.js";
import { parseJsonc } from "./jsonc.js";

// An editor may empty or remove the file for a moment as it saves. That must not lift the limits.
const SAVING_MS = 1000;
const LENIENT_MS = 200;
// Polled, since editors replace the file in ways that a watcher can miss.
const POLL_MS = 500;

/** `config.json`, read again whenever it has changed. */
export class ConfigFile implements SettingsSource {
  readonly path: string;
  private settings = settingsSchema.parse({});
  private problem: string | undefined;
  private text = "";
  private checkedAt = 0;
  private blankSince: number | undefined;
  private readonly changed$ = new Subject<void>();
  readonly change$ = merge(
    this.changed$,
    interval(POLL_MS).pipe(
      tap(() => this.lenient()),
      ignoreElements(),
    ),
  );

  constructor(home: string) {
    this.path = join(home, "config.json");
  }

  strict(): Settings {
    this.refresh();
    if (this.problem)
      throw new Refusal(
        "invalid_argument",
        `${this.path}: ${this.problem} Nothing starts until that is corrected.`,
      );
    return this.settings;
  }

  lenient(): Settings {
    if (Math.abs(Date.now() - this.checkedAt) > LENIENT_MS) this.refresh();
    return this.settings;
  }

  private refresh(): void {
    const before = { text: this.text, problem: this.problem };
    this.checkedAt = Date.now();
    try {
      const text = this.read();
      this.blankSince = text.trim() ? undefined : (this.blankSince ?? this.checkedAt);
      const mayBeSaving =
        this.blankSince !== undefined &&
        this.checkedAt - this.blankSince < SAVING_MS &&
        this.text.trim() !== "";
      if (!mayBeSaving && text !== this.text) {
        this.settings = validate(parseJsonc(text) ?? {}, settingsSchema, "key");
        this.text = text;
      }
      this.problem = undefined;
    } catch (error) {
      this.problem = messageOf(error).replace(/\.?$/, ".");
    }
    if (this.text !== before.text || this.problem !== before.problem) this.changed$.next();
  }

  private read(): string {
    try {
      return statSync(this.path, { throwIfNoEntry: false }) ? decodeText(readFileSync(this.path)) : "";
    } catch (error) {
      if (errnoOf(error) === "ENOENT") return "";
      throw error;
    }
  }
}
