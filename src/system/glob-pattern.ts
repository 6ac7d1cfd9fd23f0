// Glob libraries compile to regular expressions, which take exponential time on a pattern such as `*?*?*?…`.
// This follows all possible matches at once, as the set of places that they have reached in the path.

/** `tried` holds the places from which each repeat has gone on already. */
type Pattern = (path: string, starts: number[], tried: Map<Pattern, Set<number>>) => number[];

const distinct = (places: number[]): number[] => (places.length > 1 ? [...new Set(places)] : places);

const literal =
  (text: string): Pattern =>
  (path, starts) =>
    starts.filter((at) => path.startsWith(text, at)).map((at) => at + text.length);

const oneOf =
  (chars: RegExp): Pattern =>
  (path, starts) =>
    starts.flatMap((at) => {
      const [char = "/"] = path.slice(at, at + 2);
      return char !== "/" && chars.test(char) ? at + char.length : [];
    });

/** The numbers of a range such as `{8..12}`, or `{08..12}` with its zeros. */
function numbers(first: string, last: string): Pattern {
  const [low, high] = [Math.min(+first, +last), Math.max(+first, +last)];
  const isWithin = (text: string): boolean =>
    +text >= low &&
    +text <= high &&
    text === String(+text).padStart(first.startsWith("0") ? first.length : 0, "0");
  return (path, starts, tried) =>
    distinct(starts.flatMap((at) => star(path, [at], tried).filter((end) => isWithin(path.slice(at, end)))));
}

const star: Pattern = (path, starts) => {
  const ends = new Set<number>();
  for (let at of starts) while (!ends.has(at) && ends.add(at) && at < path.length && path[at] !== "/") at++;
  return [...ends];
};

/** Any number of whole folders. */
const folders: Pattern = (path, starts) => {
  const ends = [...starts];
  for (let at = path.indexOf("/", Math.min(...starts)); at >= 0; at = path.indexOf("/", at + 1))
    ends.push(at + 1);
  return distinct(ends);
};

const sequence =
  (parts: Pattern[]): Pattern =>
  (path, starts, tried) =>
    parts.reduce((places, part) => (places.length > 0 ? part(path, places, tried) : places), starts);

const either =
  (choices: Pattern[]): Pattern =>
  (path, starts, tried) =>
    distinct(choices.flatMap((choice) => choice(path, starts, tried)));

/** Goes on from each place only once in a match, or nested repeats would multiply. */
const repeated =
  (inner: Pattern): Pattern =>
  (path, starts, tried) => {
    const seen = tried.get(inner) ?? new Set<number>();
    tried.set(inner, seen);
    const ends = new Set<number>();
    const untried = (places: number[]): number[] => places.filter((at) => !seen.has(at) && seen.add(at));
    for (let places = untried(starts); places.length > 0; places = untried(places)) {
      places = inner(path, places, tried);
      for (const end of places) ends.add(end);
    }
    return [...ends];
  };

const anythingBut =
  (inner: Pattern): Pattern =>
  (path, starts, tried) => {
    const ends = new Set<number>();
    for (const start of starts) {
      const matched = new Set(inner(path, [start], new Map()));
      for (const end of star(path, [start], tried)) if (!matched.has(end)) ends.add(end);
    }
    return [...ends];
  };

const EXTGLOBS: Record<string, (inner: Pattern) => Pattern> = {
  "@": (inner) => inner,
  "?": (inner) => either([literal(""), inner]),
  "+": repeated,
  "*": (inner) => either([literal(""), repeated(inner)]),
  "!": anythingBut,
};

/** The choices inside the bracket that opens at `from`, and the place after it. */
function groupAt(glob: string, from: number): { choices: string[]; end: number } | undefined {
  const separator = glob[from] === "{" ? "," : "|";
  const choices = [""];
  for (let at = from + 1, depth = 0; at < glob.length; at++) {
    const char = glob[at] === "\\" ? glob.slice(at, ++at + 1) : glob.charAt(at);
    depth += char === "(" || char === "{" ? 1 : char === ")" || char === "}" ? -1 : 0;
    if (depth < 0) return { choices, end: at + 1 };
    if (depth === 0 && char === separator) choices.push("");
    else choices[choices.length - 1] += char;
  }
  return undefined;
}

const POSIX_CLASSES: Record<string, string> = {
  alpha: "a-zA-Z",
  alnum: "a-zA-Z0-9",
  digit: "0-9",
  lower: "a-z",
  upper: "A-Z",
  space: "\\s",
};

function charClass(body: string): Pattern[] {
  const chars = body
    .replace(/^!/, "^")
    .replace(/\[:(\w+):\]/g, (_, name: string) => POSIX_CLASSES[name] ?? "");
  try {
    return [oneOf(new RegExp(`[${chars}]`))];
  } catch {
    return [];
  }
}

const range = (first: string, last: string): Pattern[] =>
  /^\d+$/.test(first + last) ? [numbers(first, last)] : charClass(`${first}-${last}`);

/** The next part of a glob and its length. Brackets also stand for themselves, as in `app/[id]` and `app/(auth)`. */
function partAt(glob: string, at: number): [Pattern, number] {
  const rest = glob.slice(at);
  const char = rest.charAt(0);
  const orLiteral = (choices: Pattern[], length: number): [Pattern, number] => [
    either([...choices, literal(rest.slice(0, length))]),
    length,
  ];
  const extglob = rest[1] === "(" ? EXTGLOBS[char] : undefined;
  const group = (extglob || char === "(" || char === "{") && groupAt(rest, extglob ? 1 : 0);
  if (group) {
    // Each `!(…)` inside another would multiply the time by the length of the name, so that is read as text.
    if (char === "!" && group.choices.some((choice) => choice.includes("!(")))
      return orLiteral([], group.end);
    const [, first, last] = /^\{(\d+|\w)\.\.(\d+|\w)\}/.exec(rest) ?? [];
    const inner = either(first && last ? range(first, last) : group.choices.map(compile));
    // With nothing to choose from, `app/(auth)` is not `app/auth`.
    if (char === "(" && group.choices.length === 1)
      return [sequence([literal("("), inner, literal(")")]), group.end];
    if (!extglob) return orLiteral([inner], group.end);
    // In `*(1).txt` the star may as well be a star.
    return char === "*"
      ? [either([extglob(inner), sequence([star, literal(rest.slice(1, group.end))])]), group.end]
      : orLiteral([extglob(inner)], group.end);
  }
  const stars = /^\*\*+(\/|$)/.exec(rest);
  if (stars && (at === 0 || glob[at - 1] === "/"))
    return [stars[1] ? folders : sequence([folders, star]), stars[0].length];
  const chars = /^\[((?:\[:\w+:\]|[^\]/])+)\]/.exec(rest);
  if (chars) return orLiteral(charClass(chars[1] ?? ""), chars[0].length);
  if (char === "*" || char === "?") return [char === "*" ? star : oneOf(/./s), 1];
  if (char === "\\") return [literal(rest.charAt(1)), 2];
  const text = /^.[^*?[({\\@+!]*/s.exec(rest)?.[0] ?? char;
  return [literal(text), text.length];
}

function compile(glob: string): Pattern {
  const parts: Pattern[] = [];
  for (let at = 0; at < glob.length;) {
    const [part, length] = partAt(glob, at);
    parts.push(part);
    at += length;
  }
  return sequence(parts);
}

/** Whether the glob matches a path, or a folder above it. */
export function globPattern(glob: string): (path: string) => boolean {
  const pattern = compile(glob.replace(/\/\*\*$/, ""));
  return (path) => pattern(path, [0], new Map()).some((end) => end === path.length || path[end] === "/");
}
