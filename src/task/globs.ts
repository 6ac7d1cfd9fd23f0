import picomatch from "picomatch";

const normalized = (glob: string): string =>
  glob
    .trim()
    .replace(/^(\.?\/)+/, "")
    .replace(/\/+$/, "")
    .replace(/^\.?$/, "**");

const isAnchored = (glob: string): boolean => glob.trim().replace(/\/+$/, "").includes("/");

function anyOf(globs: string[]): (path: string) => boolean {
  const patterns = globs.map((glob) => (isAnchored(glob) ? normalized(glob) : `**/${normalized(glob)}`));
  const matches = picomatch(
    patterns.flatMap((pattern) => [pattern, `${pattern}/**`]),
    { dot: true },
  );
  // A name such as app/[id]/page.tsx also stands for itself.
  const literals = globs.map(normalized);
  return (path) =>
    matches(path) || literals.some((literal) => path === literal || path.startsWith(`${literal}/`));
}

/** Globs as in .gitignore: a folder takes all below it, a bare name matches at any depth, and `!` makes an exception. */
export function globMatcher(globs: string[]): (path: string) => boolean {
  const included = anyOf(globs.filter((glob) => !glob.startsWith("!")));
  const excepted = anyOf(globs.filter((glob) => glob.startsWith("!")).map((glob) => glob.slice(1)));
  return (path) => included(path) && !excepted(path);
}

/** The folders below which all matches lie. */
export const searchRoots = (globs: string[]): string[] => [
  ...new Set(
    globs
      .filter((glob) => !glob.startsWith("!"))
      .map((glob) => (isAnchored(glob) ? picomatch.scan(normalized(glob)).base : "")),
  ),
];
