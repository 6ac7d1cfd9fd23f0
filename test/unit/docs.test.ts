import { expect } from "chai";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { settingsSchema } from "../../src/task/settings.js";
import { ERROR_CODES } from "../../src/system/fact.js";
import { PROJECT_SCHEMA, projectSchemaText } from "../tools/project-schema.js";
import { REFERENCE, toolReference } from "../tools/tool-reference.js";

const missingFrom = (page, names) =>
  names.filter(
    (name) => !readFileSync(new URL(`../../docs/${page}`, import.meta.url), "utf8").includes(`| \`${name}\``),
  );

describe("the docs", () => {
  it("have the tool reference that `npm run docs` writes", async () =>
    void expect(readFileSync(REFERENCE, "utf8")).to.equal(await toolReference()));
  it("have the schema of the project file that `npm run docs` writes", async () =>
    void expect(readFileSync(PROJECT_SCHEMA, "utf8")).to.equal(await projectSchemaText()));
  it("link only to files and headings that exist", () => {
    const docs = new URL("../../docs/", import.meta.url);
    const pages = readdirSync(docs, { recursive: true }).filter((name) => name.endsWith(".md"));
    const found = (file, pattern) =>
      [...readFileSync(file, "utf8").matchAll(pattern)].map(([, text]) => text);
    const links = [...pages, "../README.md"]
      .map((page) => new URL(page, docs))
      .flatMap((page) => found(page, /\]\((?!https?:)([^)]+)/g).map((path) => new URL(path, page)));
    const anchorOf = (heading) =>
      `#${heading
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-")}`;
    const isThere = (link) =>
      existsSync(link) &&
      (!link.hash ||
        found(link, /^#+ (.*)/gm)
          .map(anchorOf)
          .includes(link.hash));
    expect(links).to.have.length.above(50);
    expect(links.filter((link) => !isThere(link)).map(String)).to.eql([]);
  });
  it("explain every error code", () =>
    void expect(missingFrom("troubleshooting.md", ERROR_CODES)).to.eql([]));
  it("explain every setting", () =>
    void expect(missingFrom("reference/commands.md", Object.keys(settingsSchema.shape))).to.eql([]));
});
