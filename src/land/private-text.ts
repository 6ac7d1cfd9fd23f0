import { basename } from "node:path";
import { givesAway, isSettings, longWordsOf, randomWordsOf, secretValuesOf } from "./secrets.js";

// Finds the text of the user's private files in other text. Any two files share words and idioms, so text counts
// only if it is a secret, a long passage, or most of a file. All are compared in pieces: a secret is one, and so
// is each run of three words, whatever the spacing and punctuation between them.

const PASSAGE_PIECES = 30;
const MOST = 0.75;
// A minifier reorders and drops code, so less of a file counts on a line as long as only a build writes.
const BUNDLED = 0.25;
const BUNDLED_PIECES = 3;
const BUILT_LINE = 1000;
// Each secret value costs one pass over the work.
const MAX_VALUES = 500;
/** How many places are noted for one piece. A reader needs only a few. */
const MAX_PLACES = 10;

/** Words that say nothing of where code came from. */
const COMMON = new Set(
  `and the for not with from this that self const let var function return async await export default import new
   class extends static def else while true false null undefined none void typeof try catch throw
   string number boolean math json object array promise error console date map set`.split(/\s+/),
);
const IMPORT =
  /^[ \t]*(?:import\b(?:[^;"'()=]{0,500}["'])?|from \S+ import\b|#include\b|use \w+::|using \w).*$/gm;
const OPENING_COMMENTS = /^(?:\s*(?:\/\*[^]*?\*\/|<!--[^]*?-->|(?:\/\/|#|--|;).*))+/;
const COMMENT_BLOCK = /\/\*[^]*?\*\/|<!--[^]*?-->|(?:(?:\/\/|#|--|;).*\n?[ \t]*)+/g;
/**
 * A comment, or else what a minifier leaves as it is: a string, a property's name or a number.
 * A closing quote is optional, or each unclosed one would be a new search to the end.
 */
const SCRIPT_PART =
  /\/\/.*|\/\*[^]*?(?:\*\/|$)|("(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|`(?:\\[^]|[^`\\])*`?|(?<!\.)\.\w+|(?<=[{,]\s{0,40})\w+(?=:)|\b\d+)/g;

/** Tools write the same text into these for everyone. */
export const isGenerated = (path: string): boolean =>
  /^(?:licen[cs]e|copying)(?:-\w+)?(?:\.md|\.txt)?$|[.-]lock(?:\.json|\.ya?ml)?$|^go\.sum$|^\.gitignore$/i.test(
    basename(path),
  );

/** A subagent is meant to follow these, examples and all. */
const INSTRUCTIONS = /(?:^|\/)(?:CLAUDE(?:\.local)?\.md$|\.claude\/)/;

const wordsOf = (text: string): string[] =>
  (text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).filter(
    // A minifier's names are short, and it writes some 0s and 1s of its own.
    (word) => (word.length > 2 || /^(?![01]$)\d+$/.test(word)) && !COMMON.has(word),
  );

const triplesOf = (words: string[]): string[] =>
  words.slice(2).map((word, at) => `${words[at]} ${words[at + 1]} ${word}`);

const withoutBoilerplate = (text: string): string =>
  text
    .replace(OPENING_COMMENTS, (comments) =>
      comments.replace(COMMENT_BLOCK, (block) => (/copyright|licen[cs]e/i.test(block) ? "" : block)),
    )
    .replace(IMPORT, "");

const asMinified = (text: string): string =>
  [...text.matchAll(SCRIPT_PART)].map(([, kept = ""]) => kept.replace(/\$\{\w+/g, " ")).join(" ");

/** Where in the work some private text is. A file's name and a binary file have no line. */
interface Place {
  addedIn: string;
  line?: number;
}

interface Piece {
  places: Place[];
  isBundled?: true;
  isCommitted?: true;
}

interface PrivateFile {
  path: string;
  secrets: Piece[];
  /** Its pieces in order: as it is written, and for a script also as it would be in a bundle. */
  readings: Piece[][];
}

export interface Leak extends Place {
  /** The private file that has the text. */
  source: string;
}

/** Call `addPrivate` for every private file first, then `addWork` and `addCommitted`, then `leaks`. */
export class PrivateText {
  private readonly files: PrivateFile[] = [];
  private readonly pieces = new Map<string, Piece>();
  private readonly values = new Map<string, Piece>();

  /** `prompts` are what the work's tasks were told. */
  constructor(private readonly prompts: string[] = []) {}

  addPrivate(path: string, text: string): void {
    const name = basename(path);
    if (isGenerated(name)) return;
    const pieceIn = (known: Map<string, Piece>, key: string): Piece =>
      known.get(key) ?? (known.set(key, { places: [] }).get(key) as Piece);
    const secrets = [
      ...randomWordsOf(text).map((word) => pieceIn(this.pieces, word)),
      ...secretValuesOf(path, text).flatMap((value) =>
        this.values.size < MAX_VALUES || this.values.has(value) ? pieceIn(this.values, value) : [],
      ),
    ];
    // An honest example of a settings file repeats all of it but the secrets.
    const own = isSettings(path) ? "" : withoutBoilerplate(text);
    const asked = /\.(md|markdown|jsonc?)$/i.test(name) ? this.askedIn(own) : undefined;
    const readings = [own, ...(/\.[cm]?[jt]sx?$/.test(name) ? [asMinified(own)] : [])].map((reading) =>
      triplesOf(wordsOf(reading)).flatMap((triple) =>
        asked?.has(triple) ? [] : pieceIn(this.pieces, triple),
      ),
    );
    this.files.push({ path, secrets, readings });
  }

  /** A task's own words in an uncommitted backlog were written to be used. Its secrets and other tasks' words were not. */
  private askedIn(text: string): Set<string> {
    const own = new Set(triplesOf(wordsOf(text)));
    const isFromThere = (asked: string[]): boolean =>
      asked.filter((triple) => own.has(triple)).length >= asked.length / 2;
    return new Set(
      this.prompts
        .map((prompt) => triplesOf(wordsOf(prompt)))
        .filter(isFromThere)
        .flat(),
    );
  }

  /** `firstLine` is the line of the file on which `text` begins, if the file has lines. */
  addWork(path: string, text: string, firstLine?: number): void {
    const values = [...this.values].filter(([value]) => text.includes(value));
    // Three words in a row may begin on an earlier line.
    let before: string[] = [];
    for (const [at, content] of text.split("\n").entries()) {
      const words = [...before, ...wordsOf(content)];
      before = words.slice(-2);
      const line = firstLine === undefined ? undefined : firstLine + at;
      const found = [
        ...this.piecesOf(content, words),
        ...values.flatMap(([value, piece]) => (givesAway(content, value) ? piece : [])),
      ];
      for (const piece of new Set(found)) {
        if (piece.places.length < MAX_PLACES) piece.places.push({ addedIn: path, line });
        if (content.length >= BUILT_LINE) piece.isBundled = true;
      }
    }
  }

  addCommitted(text: string): void {
    for (const piece of this.piecesOf(text, wordsOf(text))) piece.isCommitted = true;
    for (const [value, piece] of this.values) if (text.includes(value)) piece.isCommitted = true;
  }

  /** Each place of a secret, and where each copied passage or file begins. */
  leaks(): Leak[] {
    return this.files.flatMap(({ path, secrets, readings }) => {
      const copied = [
        ...readings.map(inMost),
        ...readings.map(inBundle),
        ...(INSTRUCTIONS.test(path) ? [] : readings.map(inPassage)),
      ].find(Boolean);
      // A common phrase may be in other files by chance, so the place of the rarest piece is given.
      const rarest = copied?.reduce((best, piece) =>
        piece.places.length < best.places.length ? piece : best,
      );
      const places = [...new Set(secrets)].filter(isLeaked).flatMap((piece) => piece.places);
      const all = [...places, ...(rarest?.places ?? [])];
      return [...new Map(all.map((place) => [`${place.line} ${place.addedIn}`, place])).values()].map(
        (place) => ({ source: path, ...place }),
      );
    });
  }

  private piecesOf(text: string, words: string[]): Piece[] {
    return [...longWordsOf(text), ...triplesOf(words)].flatMap((key) => this.pieces.get(key) ?? []);
  }
}

const isAdded = ({ places }: Piece): boolean => places.length > 0;
const isLeaked = (piece: Piece): boolean => isAdded(piece) && !piece.isCommitted;

// Each of these takes a private file's pieces, and gives the leaked ones if the work has enough of them.

function inMost(pieces: Piece[]): Piece[] | undefined {
  const leaked = pieces.filter(isLeaked);
  const own = pieces.filter(({ isCommitted }) => !isCommitted);
  const isMost = pieces.filter(isAdded).length >= MOST * pieces.length && leaked.length >= MOST * own.length;
  return isMost && leaked.length > 0 ? leaked : undefined;
}

function inBundle(pieces: Piece[]): Piece[] | undefined {
  const own = [...new Set(pieces)].filter(({ isCommitted }) => !isCommitted);
  const bundled = own.filter(({ isBundled }) => isBundled);
  return bundled.length >= Math.max(BUNDLED_PIECES, BUNDLED * own.length) ? bundled : undefined;
}

function inPassage(pieces: Piece[]): Piece[] | undefined {
  let passage: Piece[] = [];
  for (const piece of pieces) {
    if (!isAdded(piece)) passage = [];
    else if (isLeaked(piece) && passage.push(piece) >= PASSAGE_PIECES) return passage;
  }
  return undefined;
}
