// A subagent's Markdown as elements. No HTML is ever parsed, and nothing is loaded.
import { lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { h, type ComponentChildren, type JSX } from "preact";
import { useMemo } from "preact/hooks";
import { escapeControls } from "../format.js";
import { Verbatim } from "./parts.js";

const WRAPPERS: Record<string, string> = {
  paragraph: "p",
  strong: "strong",
  em: "em",
  del: "del",
  blockquote: "blockquote",
  heading: "h4",
  list_item: "li",
};

const all = (tokens: Token[] = []): ComponentChildren => (tokens as MarkedToken[]).map(one);
const cells = (tag: string, row: Tokens.TableCell[]): JSX.Element => (
  <tr>{row.map(({ tokens }) => h(tag, {}, all(tokens)))}</tr>
);

function one(token: MarkedToken): ComponentChildren {
  const wrapper = WRAPPERS[token.type];
  if (wrapper && "tokens" in token) return h(wrapper, {}, all(token.tokens));
  switch (token.type) {
    case "text":
      return token.tokens ? all(token.tokens) : token.text;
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
      return (
        <table>
          <thead>{cells("th", token.header)}</thead>
          <tbody>{token.rows.map((row) => cells("td", row))}</tbody>
        </table>
      );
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
