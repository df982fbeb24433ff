// Shortens a demangled name so that the function's own name stays in sight.

/** @typedef {{start: number, end: number, depth: number, parent?: Brackets}} Brackets */

/** What a list shows of a name, in characters. */
const NAME_LENGTH = 130;
/** Brackets around so little are kept, such as those of `<int>` and Java's `<clinit>`. */
const SHORT_CONTENT = 6;
/** A bracket, or something that only looks like one. */
const BRACKET = /\boperator ?(?:<=>|<<=?|>>=?|[<>]=?)|[-.]>|[<>()]/g;

/**
 * Each step is taken only if the name is still too long: drop the scopes within brackets, then
 * what the brackets hold, from the innermost outwards, and last the start of the name.
 * @param {string} name
 */
export function shortened(name, limit = NAME_LENGTH) {
  if (name.length <= limit) return name;
  const text = collapsed(withoutInnerScopes(name), limit);
  return text.length <= limit ? text : `…${[...text].slice(1 - limit).join("")}`;
}

/**
 * For a narrow place: whole scopes go from the start, and the function's own name stays.
 * @param {string} name
 * @param {number} limit
 */
export function briefName(name, limit) {
  if (name.length <= limit) return name;
  let text = collapsed(withoutInnerScopes(name), limit);
  const scope = /^(?:\w+(?:<…>)?|<…>)::/;
  while (text.length > limit && scope.test(text)) text = text.replace(scope, "");
  return shortened(text);
}

/**
 * The last word of a name, without its scopes, arguments and suffixes: what a call to it spells.
 * @param {string} name
 */
export function ownName(name) {
  const bare = rewritten(name, bracketsOf(name), () => "");
  return bare.replace(/(?:::)?<>|\(\)| const$|[./@].*/g, "").match(/(\w+)\s*$/)?.[1];
}

/**
 * What each pair of angle brackets or parentheses holds, in the order in which they close.
 * @param {string} text
 */
function bracketsOf(text) {
  /** @type {Brackets[]} */
  const closed = [];
  /** @type {Brackets[]} */
  const open = [];
  const opener = () => text[(open.at(-1)?.start ?? 0) - 1];
  for (const { 0: mark, index } of text.matchAll(BRACKET)) {
    if (mark === "<" || mark === "(") {
      const parent = open.at(-1);
      // The brackets that start Rust's `<Type as Trait>::method` are part of the name itself.
      const depth = index === 0 ? 0 : (parent?.depth ?? 0) + 1;
      open.push({ start: index + 1, end: 0, depth, parent });
    }
    // In an expression, `<` need not pair.
    while (mark === ")" && opener() === "<") open.pop();
    const isClosing = mark === ")" || (mark === ">" && opener() === "<");
    const brackets = isClosing && open.pop();
    if (brackets) closed.push(Object.assign(brackets, { end: index }));
  }
  return closed;
}

/**
 * @param {string} text
 * @param {Brackets[]} brackets Those within others are ignored.
 * @param {(content: string) => string} rewrite
 */
function rewritten(text, brackets, rewrite) {
  let [result, at] = ["", 0];
  for (const { start, end } of brackets.toSorted((a, b) => a.start - b.start)) {
    if (start < at) continue;
    result += text.slice(at, start) + rewrite(text.slice(start, end));
    at = end;
  }
  return result + text.slice(at);
}

/** @param {string} name */
function withoutInnerScopes(name) {
  const scopes = /\b\w+::(?=[\w(])|\(anonymous namespace\)::/g;
  return rewritten(name, bracketsOf(name), (content) =>
    content.replace(scopes, "").replace(/ (?=>|$)/g, ""),
  );
}

/**
 * @param {string} text
 * @param {number} limit
 */
function collapsed(text, limit) {
  /** @type {Map<Brackets | undefined, number>} The characters saved within each, so far. */
  const saved = new Map();
  const chosen = [];
  let length = text.length;
  // Later arguments are more often defaults, such as an allocator.
  for (const brackets of bracketsOf(text).sort((a, b) => b.depth - a.depth || b.start - a.start)) {
    if (length <= limit) break;
    let inside = saved.get(brackets) ?? 0;
    const content = brackets.end - brackets.start - inside;
    if (content > SHORT_CONTENT) {
      chosen.push(brackets);
      length -= content - 1;
      inside += content - 1;
    }
    saved.set(brackets.parent, (saved.get(brackets.parent) ?? 0) + inside);
  }
  return rewritten(text, chosen, () => "…");
}
