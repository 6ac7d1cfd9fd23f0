import { styleText } from "node:util";
import stringWidth from "string-width";
import { escapeControls } from "../dashboard/format.js";

type Colour = "red" | "green" | "yellow" | "cyan" | "dim" | "bold";

/** A subagent's text, made harmless: its colours are dropped, and other control characters are shown. */
export const safe = (text: string): string =>
  // eslint-disable-next-line no-control-regex -- escape sequences are the point
  escapeControls(text.replace(/\x1b\[[\d;]*m/g, "").replaceAll("\r\n", "\n"));

/** The same, on one line. */
export const cell = (text: string): string => safe(text).replace(/\s/g, " ");

/** One of the two output streams. Text must be `safe` before it is painted or written. */
export class Output {
  constructor(private readonly stream: NodeJS.WriteStream) {}

  get width(): number {
    return (this.stream.isTTY && this.stream.columns) || Infinity;
  }

  paint(colour: Colour | undefined, text: string): string {
    const isWanted = this.stream.isTTY && !process.env["NO_COLOR"] && process.env["TERM"] !== "dumb";
    return colour && isWanted ? styleText(colour, text, { validateStream: false }) : text;
  }

  line(text: string, colour?: Colour): void {
    this.stream.write(`${this.paint(colour, text)}\n`);
  }

  lines(texts: string[], colour?: Colour): void {
    for (const text of texts) this.line(text, colour);
  }
}

export const out = new Output(process.stdout);
export const err = new Output(process.stderr);

export const printJson = (answer: unknown): void => out.line(escapeControls(JSON.stringify(answer)));

const STATUS_COLOURS: Record<string, Colour> = {
  completed: "green",
  failed: "red",
  interrupted: "red",
  running: "cyan",
  needs_input: "yellow",
  blocked: "yellow",
  partial: "yellow",
  look: "yellow",
  ready: "green",
  landed: "green",
  working: "cyan",
};

/** For the status of a task, or the state of a row. */
export const statusColour = (status: string): Colour => STATUS_COLOURS[status] ?? "dim";

export function fitWidth(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  let kept = "";
  for (const { segment } of new Intl.Segmenter().segment(text)) {
    if (stringWidth(kept + segment) >= width) break;
    kept += segment;
  }
  return `${kept}…`;
}

/** Pads by the cells that a terminal gives a text, which for Chinese is two a character. The last column takes what is left. */
export function table(rows: string[][]): string[] {
  const widths = rows.reduce<number[]>(
    (most, row) => row.map((cell, column) => Math.max(most[column] ?? 0, stringWidth(cell))),
    [],
  );
  return rows.map((row) => {
    const lead = row
      .slice(0, -1)
      .map((cell, column) => cell + " ".repeat((widths[column] ?? 0) - stringWidth(cell) + 2))
      .join("");
    return (lead + fitWidth(row.at(-1) ?? "", Math.max(20, out.width - stringWidth(lead)))).trimEnd();
  });
}
