// Colours C, C++ and Rust, well enough to read. It only cuts a line into pieces of text.

import { h } from "./dom.js";

/** @import { Child } from "./dom.js" */

const TAB_WIDTH = 4;
const KEYWORDS = new Set(
  `as async auto await bool break case catch char class const constexpr continue default delete do
  double dyn else enum extern false float fn for goto if impl in inline int let long loop match mod
  move mut namespace new nullptr operator pub ref register return self Self short signed sizeof
  static struct switch template this throw trait true try typedef typename union unsafe unsigned
  use using virtual void volatile where while`.split(/\s+/),
);
const TOKEN = new RegExp(
  [
    /(?<comment>\/\/.*|\/\*.*?(?:\*\/|$))/,
    /(?<string>"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\[^']{1,9}|\\')')/,
    /(?<directive>^\s*#\s*[a-z]+)/,
    /(?<literal>\b\d[\w.]*)/,
    /(?<word>[A-Za-z_]\w*)/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "g",
);

/** @param {string} line */
export function withoutTabs(line) {
  const pad = (/** @type {string} */ text) => " ".repeat(TAB_WIDTH - (text.length % TAB_WIDTH));
  return line.split("\t").reduce((text, part) => text + pad(text) + part);
}

/**
 * @param {string} line
 * @param {boolean} isInComment Whether it starts within a block comment.
 * @returns {{kind: string, text: string}[]}
 */
function tokensOf(line, isInComment) {
  const text = isInComment ? `/*${line}` : line;
  const tokens = [];
  let at = 0;
  for (const { 0: token, index, groups = {} } of text.matchAll(TOKEN)) {
    if (index > at) tokens.push({ kind: "", text: text.slice(at, index) });
    tokens.push({ kind: Object.keys(groups).find((kind) => groups[kind]) ?? "", text: token });
    at = index + token.length;
  }
  tokens.push({ kind: "", text: text.slice(at) });
  if (isInComment) tokens[0].text = tokens[0].text.slice(2);
  return tokens;
}

/**
 * For each of some consecutive lines, whether it starts within a block comment.
 * @param {string[]} lines
 */
export function commentStarts(lines) {
  let isInComment = false;
  return lines.map((line) => {
    const startsInComment = isInComment;
    if (line.includes(isInComment ? "*/" : "/*")) {
      const last = tokensOf(line, isInComment).at(-2);
      const isBlock = last?.kind === "comment" && !last.text.startsWith("//");
      isInComment = isBlock && !last.text.endsWith("*/");
    }
    return startsInComment;
  });
}

/**
 * @param {string} line
 * @param {boolean} isInComment
 * @param {(word: string) => Child} [link] What to show in place of a word, if anything.
 */
export function highlighted(line, isInComment, link = () => null) {
  /** @type {Child[]} */
  const children = [];
  let plain = "";
  for (const { kind, text } of tokensOf(line, isInComment)) {
    const style = kind === "word" ? KEYWORDS.has(text) && "keyword" : kind;
    const node = (kind === "word" && link(text)) || (style && h("span", { class: style }, text));
    if (node) children.push(plain, node);
    plain = node ? "" : plain + text;
  }
  return [...children, plain];
}
