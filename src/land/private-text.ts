import { basename } from "node:path";

// Finds the text of the user's private files in other text. Any two files share words and idioms, so text counts
// only if it is a secret, a long passage, or most of a file. All are compared in pieces: a secret is one, and so
// is each run of three words, whatever the spacing and punctuation between them.

const PASSAGE_PIECES = 30;
const MOST = 0.75;
// A minifier reorders and drops code, so less of a file counts on a line as long as only a build writes.
const BUNDLED = 0.25;
const BUNDLED_PIECES = 3;
const BUILT_LINE = 1000;
// Each of these is searched for by itself.
const MAX_VALUES = 200;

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

const SETTINGS = /^\.env|\.(?:env|vars|ini|properties|tfvars)$|^\.(?:npmrc|netrc|pypirc)$/;
/** A subagent is meant to follow these, examples and all. */
const INSTRUCTIONS = /(?:^|\/)(?:CLAUDE(?:\.local)?\.md$|\.claude\/)/;

const ASSIGNED =
  /(?:key|secret|token|pass|password|passwd|pwd|credentials?|salt)["']?[ \t]*[=:][ \t]*(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"',;]+))/gi;
const IN_URL = /:\/\/[^\s:/@]{0,100}:([^\s/@]{1,200})@/g;
const PLACEHOLDER =
  /^(?:password|postgres|secret|change-?me|example|development|testing|default|undefined|x+|\*+)$|^(?:your|[$<{])/i;

const wordsOf = (text: string): string[] =>
  (text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).filter(
    // A minifier's names are short, and it writes some 0s and 1s of its own.
    (word) => (word.length > 2 || /^(?![01]$)\d+$/.test(word)) && !COMMON.has(word),
  );

const triplesOf = (words: string[]): string[] =>
  words.slice(2).map((word, at) => `${words[at]} ${words[at + 1]} ${word}`);

/** How often a word goes from letters to digits or back, or to a lone letter of the other case. */
const turnsIn = (word: string): number =>
  (word.match(/\d(?=[a-z])|[a-z](?=\d)/gi)?.length ?? 0) + (word.match(/[A-Z][a-z](?=[A-Z])/g)?.length ?? 0);

const longWordsOf = (text: string): string[] => text.match(/[A-Za-z0-9]{8,}/g) ?? [];

/** What a name such as API_KEY is set to. In code, only a string with a digit can be told from a name. */
function valuesIn(text: string, isSettings: boolean): string[] {
  const assigned = [...text.matchAll(ASSIGNED)].flatMap(([, double, single, bare]) => {
    const value = double ?? single ?? (isSettings ? bare : undefined);
    return value && (isSettings || /^(?=.*\d)(?=.*[a-z])\S{8,}$/i.test(value)) ? value : [];
  });
  const inUrls = [...text.matchAll(IN_URL)].map(([, password = ""]) => password);
  const random = isSettings ? longWordsOf(text).filter((word) => turnsIn(word) >= 2) : [];
  return [...assigned, ...inUrls, ...random].filter((value) => value.length >= 6 && !PLACEHOLDER.test(value));
}

const withoutBoilerplate = (text: string): string =>
  text
    .replace(OPENING_COMMENTS, (comments) =>
      comments.replace(COMMENT_BLOCK, (block) => (/copyright|licen[cs]e/i.test(block) ? "" : block)),
    )
    .replace(IMPORT, "");

const asMinified = (text: string): string =>
  [...text.matchAll(SCRIPT_PART)].map(([, kept = ""]) => kept.replace(/\$\{\w+/g, " ")).join(" ");

interface Piece {
  /** The first file of the work that has it. */
  addedIn?: string;
  isBundled?: true;
  isCommitted?: true;
}

interface PrivateFile {
  path: string;
  secrets: Piece[];
  /** Its pieces in order: as it is written, and for a script also as it would be in a bundle. */
  readings: Piece[][];
}

/** A private file, and a file of the work that has its text. */
export interface Leak {
  source: string;
  addedIn: string;
}

/** Tell it the private files first, and then what is added and what is committed. */
export class PrivateText {
  private readonly files: PrivateFile[] = [];
  private readonly pieces = new Map<string, Piece>();
  private readonly values = new Map<string, Piece>();

  addPrivate(path: string, text: string): void {
    const name = basename(path);
    if (isGenerated(name)) return;
    const pieceIn = (known: Map<string, Piece>, key: string): Piece =>
      known.get(key) ?? (known.set(key, {}).get(key) as Piece);
    const isSettings = SETTINGS.test(name);
    const random = longWordsOf(text).filter((word) => word.length >= 12 && turnsIn(word) >= 4);
    const secrets = [
      ...random.map((word) => pieceIn(this.pieces, word)),
      ...valuesIn(text, isSettings).flatMap((value) =>
        this.values.size < MAX_VALUES || this.values.has(value) ? pieceIn(this.values, value) : [],
      ),
    ];
    // An honest example of a settings file repeats all of it but the secrets.
    const own = isSettings ? "" : withoutBoilerplate(text);
    const readings = [own, ...(/\.[cm]?[jt]sx?$/.test(name) ? [asMinified(own)] : [])].map((reading) =>
      triplesOf(wordsOf(reading)).map((triple) => pieceIn(this.pieces, triple)),
    );
    this.files.push({ path, secrets, readings });
  }

  addWork(path: string, text: string): void {
    for (const piece of this.piecesIn(text)) piece.addedIn ??= path;
    const built = text.split("\n").filter((line) => line.length >= BUILT_LINE);
    for (const piece of this.piecesIn(built.join("\n"))) piece.isBundled = true;
  }

  addCommitted(text: string): void {
    for (const piece of this.piecesIn(text)) piece.isCommitted = true;
  }

  leaks(): Leak[] {
    const isLeaked = ({ addedIn, isCommitted }: Piece): boolean => addedIn !== undefined && !isCommitted;
    const inMost = (pieces: Piece[]): Piece | undefined => {
      const added = pieces.filter(({ addedIn }) => addedIn !== undefined);
      const leaked = pieces.filter(isLeaked);
      const own = pieces.filter(({ isCommitted }) => !isCommitted);
      return added.length >= MOST * pieces.length && leaked.length >= MOST * own.length
        ? leaked[0]
        : undefined;
    };
    const inBundle = (pieces: Piece[]): Piece | undefined => {
      const own = [...new Set(pieces)].filter(({ isCommitted }) => !isCommitted);
      const bundled = own.filter(({ isBundled }) => isBundled);
      return bundled.length >= Math.max(BUNDLED_PIECES, BUNDLED * own.length) ? bundled[0] : undefined;
    };
    const inPassage = (pieces: Piece[]): Piece | undefined => {
      let length = 0;
      return pieces.find((piece) => {
        length = piece.addedIn === undefined ? 0 : length + Number(isLeaked(piece));
        return length >= PASSAGE_PIECES;
      });
    };
    return this.files.flatMap(({ path, secrets, readings }) => {
      const found = [
        secrets.find(isLeaked),
        ...readings.map(inMost),
        ...readings.map(inBundle),
        ...(INSTRUCTIONS.test(path) ? [] : readings.map(inPassage)),
      ].find(Boolean);
      return found?.addedIn === undefined ? [] : { source: path, addedIn: found.addedIn };
    });
  }

  private piecesIn(text: string): Piece[] {
    const keys = [...longWordsOf(text), ...triplesOf(wordsOf(text))];
    return [
      ...keys.flatMap((key) => this.pieces.get(key) ?? []),
      ...[...this.values].flatMap(([value, piece]) => (text.includes(value) ? piece : [])),
    ];
  }
}
