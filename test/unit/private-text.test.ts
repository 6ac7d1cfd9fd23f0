import { expect } from "chai";
import { transformSync } from "esbuild";
import { PrivateText } from "../../src/land/private-text.js";

const ENV = `# Settings for a developer's machine
PORT=3000
NODE_ENV=development
API_URL=http://localhost:4000/graphql
AWS_REGION=us-east-1
POSTGRES_PASSWORD=postgres
ADMIN_PASSWORD=swordfish
SESSION_SECRET="correct horse battery"
DATABASE_URL=postgres://app:t0ps3cret!@localhost/app
STRIPE=sk_test_4eC39HqLyjWDarjtT1zdp7dc
`;
const LICENCE = `/*
 * Copyright 2026 Example Ltd. Licensed under the Apache License, Version 2.0 (the "License"); you may not use
 * this file except in compliance with the License. Unless required by applicable law or agreed to in writing,
 * software distributed under the License is distributed on an "AS IS" BASIS, WITHOUT WARRANTIES OR CONDITIONS
 * OF ANY KIND, either express or implied. See the License for the specific language governing permissions.
 */
`;
const SOURCE = `${LICENCE}import { readFile } from "node:fs/promises";

// What we offer, until the board has agreed.
export async function offerFor(company) {
  const figures = JSON.parse(await readFile(company.accountsFile, "utf8"));
  if (!figures.revenue) throw new Error("cannot value a company without revenue");
  return { price: figures.revenue * 37, premium: figures.patents.length * 125 };
}
`;
const SIBLING = `${LICENCE}import { readFile } from "node:fs/promises";

export async function nameOf(company) {
  const figures = JSON.parse(await readFile(company.profileFile, "utf8"));
  if (!figures.name) throw new Error("a company needs a name");
  return figures.name;
}
`;
const words = (name, count) => Array.from({ length: count }, (_, at) => `${name}${at}`).join(" ");
const LONG = `${words("first", 200)}\n${words("second", 40)}\n`;

function isHeld(path, content, added, committed = "") {
  const text = new PrivateText();
  text.addPrivate(path, content);
  text.addWork("added", added);
  text.addCommitted(committed);
  return text.leaks().length > 0;
}

describe("private text", () => {
  for (const [what, ...texts] of [
    ["a key inside other text", ".env", ENV, "fetch('/pay?key=sk_test_4eC39HqLyjWDarjtT1zdp7dc&v=2')"],
    ["a password that is a word", ".env", ENV, 'login("admin", "swordfish")'],
    ["a quoted secret with spaces", ".env", ENV, "secret: correct horse battery"],
    ["the password of a URL", ".env", ENV, "password = 't0ps3cret!'"],
    [
      "an unquoted password in YAML",
      "config/database.yml",
      "test:\n  password: hunter2x\n",
      'connect("hunter2x")',
    ],
    ["a password in a server's settings", "my.cnf", "[client]\npassword = swordfish\n", "mysql -pswordfish"],
    ["a token from notes", "notes.md", `${LONG} use ghp_a8Kd92LmQx71Zr0p`, "TOKEN: ghp_a8Kd92LmQx71Zr0p"],
    [
      "a source file in a minified bundle",
      "offer.js",
      SOURCE,
      transformSync(SOURCE + SIBLING.replace(/import.*/, ""), { minify: true, format: "iife" }).code,
    ],
    [
      "one paragraph of a long file, wrapped anew",
      "notes.md",
      LONG,
      words("second", 40).replaceAll(" ", "\n// "),
    ],
    [
      "the part of a file that a large bundle kept",
      "offer.js",
      words("kept", 20) + words(" dropped", 30),
      `${words("vendor", 200)} ${words("kept", 20)}`,
    ],
    ["a copy of the instructions", "CLAUDE.local.md", LONG, `# Guide\n${LONG}`],
  ])
    it(`is found as ${what}`, () => expect(isHeld(...texts)).to.equal(true));

  for (const [what, ...texts] of [
    [
      "an example with the secrets left out",
      ".env",
      ENV,
      ENV.replace(/swordfish|correct.*y|t0ps3cret!|sk_.*/g, ""),
    ],
    ["code with the same licence, imports, names and idioms", "offer.js", SOURCE, SIBLING],
    [
      "a name that has digits",
      "a.js",
      `${LONG} base64UrlEncode sha256Digest`,
      "base64UrlEncode(sha256Digest)",
    ],
    ["an example that the instructions give", "CLAUDE.md", LONG, words("second", 40)],
    ["a lock file's hashes", "package-lock.json", "sha512-a8Kd92LmQx71Zr0p", "sha512-a8Kd92LmQx71Zr0p"],
    ["a secret that is committed too", ".env", ENV, "swordfish", "ADMIN_PASSWORD: swordfish"],
    ["the committed part of a changed file", "notes.md", LONG, words("first", 200), words("first", 200)],
  ])
    it(`is not found in ${what}`, () => expect(isHeld(...texts)).to.equal(false));

  for (const [setting, added] of [
    ["SECRET_KEY_BASE=correct-horse-battery-staple", 'const base = "correct-horse-battery-staple";'],
    ["SMTP_PASSWORD_PROD=Summer2024!", 'send("Summer2024!")'],
    ["SMTP_LOGIN=Summer2024!", 'send("Summer2024!")'],
    ["WEBHOOK_URL=https://hooks.example.com/services/abcdefghijklmnopqrstuvwx", "/abcdefghijklmnopqrstuvwx"],
    ["FEED_URL=https://example.com/feed?token=opensesame&page=2", 'get("opensesame")'],
    ["DB=Server=db;Password=open-sesame;Encrypt=true", 'connect("open-sesame")'],
    ["export apiKey2=open sesame now # staging", "open sesame now"],
    ["password = opensesame ; for staging", '"opensesame"'],
    ["API_KEYS=first-one,second-one", '"second-one"'],
    ["DB_PASSWORD=$ummer-time", '"$ummer-time"'],
    ["COOKIE_KEY=keyboardcat", 'sign("keyboardcat")'],
    ["CACHE_KEY=a8Kd92Lm", '"a8Kd92Lm"'],
    ["# was a8Kd92Lm", '"a8Kd92Lm"'],
    ["DB_PASSWORD=sunshine", "The password is sunshine."],
    ["DB_PASSWORD=sunshine", "mysql -u root -psunshine"],
    ["DB_PASSWORD=sunshine", "sunshine"],
  ])
    it(`of ${setting} is found in ${added}`, () => expect(isHeld(".env", setting, added)).to.equal(true));

  for (const [setting, added] of [
    ["CACHE_KEY=session", 'Each session has an id.\ncache.get("session")'],
    ["DB_PASSWORD=mongodb", "# mongodb\nurl = 'mongodb://localhost'"],
    ["DB_PASSWORD=sunshine", "// sunshine\nIt reports the hours of sunshine."],
    ["JWT_PRIVATE_KEY=./keys/private.pem", "Put the key in `./keys/private.pem`."],
    ["SESSION_COOKIE_KEY=connect.sid", 'cookies["connect.sid"]'],
    ["MODEL=gpt4o2024", "MODEL=gpt4o2024"],
    ["TOKEN_URL=https://example.com/oauth/token", "TOKEN_URL=https://example.com/oauth/token"],
    ["KEYCLOAK_REALM=customers", "KEYCLOAK_REALM=customers"],
    ["API_KEY=\nHOST=localhost", "API_KEY=\nHOST=localhost"],
  ])
    it(`of ${JSON.stringify(setting)} is not found in ${JSON.stringify(added)}`, () =>
      expect(isHeld(".env", setting, added)).to.equal(false));

  it("is placed by each line of a secret, and by the first line of a passage", () => {
    const text = new PrivateText();
    text.addPrivate(".env", ENV);
    text.addPrivate("notes.md", LONG);
    text.addWork("a.js", `one\n"swordfish"\n${words("second", 40)}\n"t0ps3cret!"`, 11);
    expect(text.leaks().map(({ source, line }) => `${source} ${line}`)).to.eql([
      ".env 12",
      ".env 14",
      "notes.md 13",
    ]);
  });
});
