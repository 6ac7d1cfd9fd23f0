// A subagent's Markdown as elements. Its HTML stays text, and nothing is loaded.
import { lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { h, type ComponentChildren, type JSX } from "preact";
import { useMemo } from "preact/hooks";
import { escapeControls } from "../format.js";
import { useScrollStop } from "./hooks.js";
import { Verbatim } from "./parts.js";

const WRAPPERS: Record<string, string> = {
  paragraph: "p",
  strong: "strong",
  em: "em",
  del: "del",
  blockquote: "blockquote",
  list_item: "li",
};

/** The browser knows every entity, and is given nothing else to parse. */
const withoutEntities = (text: string): string =>
  text.replace(/&#?\w{1,32};/g, (entity) =>
    escapeControls(new DOMParser().parseFromString(`<pre>\n${entity}`, "text/html").body.textContent),
  );

const all = (tokens: Token[] = []): ComponentChildren => (tokens as MarkedToken[]).map(one);
const cells = (tag: string, row: Tokens.TableCell[]): JSX.Element => (
  <tr>{row.map(({ tokens }) => h(tag, {}, all(tokens)))}</tr>
);

const Table = ({ token: { header, rows } }: { token: Tokens.Table }): JSX.Element => (
  <div class="table" ref={useScrollStop<HTMLDivElement>()}>
    <table>
      <thead>{cells("th", header)}</thead>
      <tbody>{rows.map((row) => cells("td", row))}</tbody>
    </table>
  </div>
);

function one(token: MarkedToken): ComponentChildren {
  const wrapper = WRAPPERS[token.type];
  if (wrapper && "tokens" in token) return h(wrapper, {}, all(token.tokens));
  switch (token.type) {
    case "text":
      return token.tokens ? all(token.tokens) : withoutEntities(token.text);
    case "heading":
      // A subagent's levels may skip some, so they set only the look. In the page's outline all are one level.
      return <h4 class={`level-${token.depth}`}>{all(token.tokens)}</h4>;
    case "escape":
      return token.text;
    case "code":
      return <Verbatim>{token.text}</Verbatim>;
    case "codespan":
      return <code>{token.text}</code>;
    case "list":
      return token.ordered ? (
        <ol start={Number(token.start)}>{all(token.items)}</ol>
      ) : (
        <ul>{all(token.items)}</ul>
      );
    case "table":
      return <Table token={token} />;
    case "link":
      return /^https?:\/\//i.test(token.href) ? (
        <a href={token.href} title={token.href} target="_blank" rel="noreferrer">
          {all(token.tokens)}
        </a>
      ) : (
        token.raw
      );
    case "br":
    case "hr":
      return h(token.type, {});
    case "space":
    case "def":
      return null;
    default:
      return token.raw;
  }
}

export function Markdown({ children }: { children: string }): JSX.Element {
  return useMemo(() => {
    try {
      return <div class="markdown">{all(lexer(escapeControls(children.replaceAll("\r\n", "\n"))))}</div>;
    } catch {
      // Nested deeper than the stack allows.
      return <Verbatim>{children}</Verbatim>;
    }
  }, [children]);
}
