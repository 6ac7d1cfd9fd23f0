// Glob libraries compile to regular expressions, which take exponential time on a pattern such as `*?*?*?…`.
// This follows all possible matches at once, as the set of places that they have reached in the path.

type Pattern = (path: string, starts: number[]) => number[];

const distinct = (places: number[]): number[] => (places.length > 1 ? [...new Set(places)] : places);

const literal =
  (text: string): Pattern =>
  (path, starts) =>
    starts.filter((at) => path.startsWith(text, at)).map((at) => at + text.length);

const oneOf =
  (chars: RegExp): Pattern =>
  (path, starts) =>
    starts
      .filter((at) => at < path.length && path[at] !== "/" && chars.test(path.charAt(at)))
      .map((at) => at + 1);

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
  (path, starts) =>
    parts.reduce((places, part) => (places.length > 0 ? part(path, places) : places), starts);

const either =
  (choices: Pattern[]): Pattern =>
  (path, starts) =>
    distinct(choices.flatMap((choice) => choice(path, starts)));

/** Remembers the answer for each start, or nested repeats would multiply. */
function fromEachStart(endsFrom: (path: string, start: number) => number[]): Pattern {
  let known = { path: "", ends: new Map<number, number[]>() };
  return (path, starts) => {
    if (known.path !== path) known = { path, ends: new Map() };
    const { ends } = known;
    for (const start of starts) if (!ends.has(start)) ends.set(start, endsFrom(path, start));
    return distinct(starts.flatMap((start) => ends.get(start) ?? []));
  };
}

const repeated = (inner: Pattern): Pattern =>
  fromEachStart((path, start) => {
    const ends = new Set(inner(path, [start]));
    for (const end of ends) for (const next of inner(path, [end])) ends.add(next);
    return [...ends];
  });

const EXTGLOBS: Record<string, (inner: Pattern) => Pattern> = {
  "@": (inner) => inner,
  "?": (inner) => either([literal(""), inner]),
  "+": repeated,
  "*": (inner) => either([literal(""), repeated(inner)]),
  "!": (inner) =>
    fromEachStart((path, start) => {
      const matched = inner(path, [start]);
      return star(path, [start]).filter((end) => !matched.includes(end));
    }),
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
    const range = char === "{" && /^\{(\w)\.\.(\w)\}/.exec(rest);
    const inner = either(range ? charClass(`${range[1]}-${range[2]}`) : group.choices.map(compile));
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
  return (path) => pattern(path, [0]).some((end) => end === path.length || path[end] === "/");
}
