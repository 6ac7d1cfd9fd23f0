import { basename } from "node:path";

// Which strings of a private file are secrets. A leak is worse than a wrong hold, so in doubt a value is one.

const SHORTEST = 6;

export const isSettings = (path: string): boolean =>
  /^\.env|\.(?:env|vars|ini|properties|tfvars)$|^\.(?:npmrc|netrc|pypirc)$/.test(basename(path));

/** Whether a value needs no quotes there, so that a bare word is not a variable of some code. */
const hasBareValues = (path: string): boolean =>
  isSettings(path) || /(?:secret|credential)[^.]*(?:\.(?:ya?ml|toml|json|conf|txt))?$/i.test(basename(path));

/** Such a file's values need no quotes either, but most are public, so only a name makes one a secret. */
const isConfig = (path: string): boolean => /\.(?:ya?ml|toml|conf|cfg|cnf)$/i.test(path);

/** The value is in a lookahead, since it may hold more assignments, as a URL's query does. */
const ASSIGNMENT =
  /(?<![\w.-])([\w.-]{1,100})["']?[ \t]*[=:](?=[ \t]*(?:"([^"\n]{0,500})|'([^'\n]{0,500})|([^\r\n]{0,500})))/g;
const URL_PASSWORD = /:\/\/[^\s:/@]{0,100}:([^\s/@]{1,200})@/g;

// These three are matched against a name in the form `smtp_password_prod`.
const SECRET_NAME =
  /(?:key|secret|token|pass|password|passwd|passphrase|pwd|credential|salt)s?(?:_|$)|(?:^|_)(?:pw|pin|auth|mnemonic)$/;
/** The last word says what the value is: TOKEN_URL is a URL, and no token. */
const PUBLIC_NAME =
  /(?:^|_)(?:url|uri|endpoint|host|path|file|dir|name|header|type|algorithm|ttl|expiry|expires_in|timeout|length|model|region|version)$/;
const LOOKUP_KEY = /(?:^|_)(?:cache|storage|sort|primary|partition|routing)_key$/;

const PLACEHOLDER =
  /^(?:password|postgres|mongodb|mariadb|secret|change-?me|example|development|testing|default|undefined|x+|\*+)$|^(?:your|<|\$?\{|\$\()/i;
const VARIABLE = /^\$[A-Z_]+$/;
const PATH = /^(?:\.{1,2}|~)\/[\w./-]+$|^(?:\/[a-z_.-]+){2,}$|^[\w./-]+\.(?:pem|key|crt|p12|json)$/;

export const longWordsOf = (text: string): string[] => text.match(/[A-Za-z0-9]{8,}/g) ?? [];

/** How often a word goes from letters to digits or back, or to a lone letter of the other case. */
const turnsIn = (word: string): number =>
  (word.match(/\d(?=[a-z])|[a-z](?=\d)/gi)?.length ?? 0) + (word.match(/[A-Z][a-z](?=[A-Z])/g)?.length ?? 0);

/** Words that are secrets wherever they stand. */
export const randomWordsOf = (text: string): string[] =>
  longWordsOf(text).filter((word) => word.length >= 12 && turnsIn(word) >= 4);

const isPlainWord = (value: string): boolean => /^[A-Za-z][a-z]{0,11}$/.test(value);

/** A key is also what something is looked up by, as in CACHE_KEY=session or COOKIE_KEY=connect.sid. */
const isLookupKey = (name: string, value: string): boolean =>
  (LOOKUP_KEY.test(name) && /^[a-z][a-z:._-]*$/.test(value)) ||
  (/cookie_key$/.test(name) && /^[a-z]+\.[a-z]+$/.test(value));

const isNamedSecret = (name: string, value: string): boolean =>
  SECRET_NAME.test(name) && !PUBLIC_NAME.test(name) && !PATH.test(value) && !isLookupKey(name, value);

/** What a setting's value gives away by its looks, whatever its name. */
function secretsByLooks(name: string, value: string): string[] {
  const isLabel = PUBLIC_NAME.test(name) && !value.includes("/");
  const words = longWordsOf(value).filter((word) => word.length >= 16 || (!isLabel && turnsIn(word) >= 2));
  const isPassword = /^(?=.*[a-z])(?=.*\d)(?=.*[!#$%^&*])[^\s/]+$/i.test(value);
  return isPassword ? [value, ...words] : words;
}

/** An unquoted value ends at a comment or at the next assignment, and may be a list. */
function bareValues(rest: string): string[] {
  const value = rest.split(/\s#|["']|[;&\s][\w ]{1,40}=/)[0]?.replace(/[\s;,]+$/, "") ?? "";
  return [value, ...value.split(/[,;]/).map((part) => part.trim().split(/\s/)[0] ?? "")];
}

/** The passwords of the file's URLs, and the secret values that it assigns. */
export function secretValuesOf(path: string, text: string): string[] {
  const isBare = hasBareValues(path);
  const assigned = [...text.matchAll(ASSIGNMENT)].flatMap(([, written = "", double, single, rest = ""]) => {
    const name = written
      .replace(/(?<=[a-z])(?=[A-Z])|[.\d-]+/g, "_")
      .replace(/_+$/, "")
      .toLowerCase();
    const quoted = double ?? single;
    // In code, only a string with a letter and a digit can be told from a name or a message.
    if (!isBare && !isConfig(path))
      return quoted && /^(?=.*\d)(?=.*[a-z])\S{8,}$/i.test(quoted) && isNamedSecret(name, quoted)
        ? quoted
        : [];
    return (quoted === undefined ? bareValues(rest) : [quoted]).flatMap((value) => [
      ...(isNamedSecret(name, value) ? [value] : []),
      ...(isBare ? secretsByLooks(name, value) : []),
    ]);
  });
  const inUrls = [...text.matchAll(URL_PASSWORD)].map(([, password = ""]) => password);
  // Such as a key in a comment, or on a line of its own.
  const unassigned = isBare
    ? longWordsOf(text.replace(/^[ \t]*(?:export )?[\w.-]+[ \t]*[=:][^#\n]*/gm, "")).filter(
        (word) => turnsIn(word) >= 2,
      )
    : [];
  return [...new Set([...assigned, ...inUrls, ...unassigned])].filter(
    (value) => value.length >= SHORTEST && !PLACEHOLDER.test(value) && !VARIABLE.test(value),
  );
}

/** A comment or a sentence: words, and no quotes, flags or operators. */
const isProse = (line: string): boolean =>
  /^\s*(?:#+|\/\/|[*-])\s[\p{L} ,.]+$|^\s*\p{Lu}[\p{L},]* [\p{L} ,.]+\.\s*$/u.test(line);

/** A password that is an ordinary word turns up in prose by chance, but not in a sentence about logging in. */
export const givesAway = (line: string, secret: string): boolean =>
  line.includes(secret) &&
  (!isPlainWord(secret) ||
    !isProse(line) ||
    /pass|pwd|secret|key|token|credential|auth|admin|(?:log|sign) ?in/i.test(line));
