// Picks and orders the rows of a list, as a URL's parameters say.

import { SMALL_GROUPS } from "./profile.js";

/** @import { Column } from "./columns.js" */
/** @import { Profile } from "./profile.js" */
/** @typedef {{column: Column, isDescending: boolean}} Sort */

/** @type {WeakMap<number[], Map<string, number[]>>} The orders of each list that were asked for. */
const orders = new WeakMap();

/**
 * @param {Column[]} columns
 * @param {string | null} text A column's key, after a `-` for the descending order.
 * @returns {Sort | undefined}
 */
export function parseSort(columns, text) {
  const column = columns.find(({ key }) => text === key || text === `-${key}`);
  return column && { column, isDescending: text !== column.key };
}

/**
 * @param {number[]} rows
 * @param {Sort} sort
 */
export function sortRows(rows, { column, isDescending }) {
  const known = orders.get(rows) ?? new Map();
  const key = `${column.key} ${isDescending}`;
  const { compare } = column;
  /** @type {number[]} */
  const sorted = known.get(key) ?? rows.toSorted(isDescending ? (a, b) => compare(b, a) : compare);
  orders.set(rows, known.set(key, sorted));
  return sorted;
}

/**
 * Whether a row is in a group, or has a flag. Undefined if the report has none of that name.
 * @param {Profile} profile
 * @param {"group" | "flag"} key
 * @param {string} name
 * @returns {((row: number) => boolean) | undefined}
 */
export function rowFilter(profile, key, name) {
  const { names, of } = key === "group" ? profile.index.groups : profile.index.flags;
  const code = names.indexOf(name);
  if (code >= 0) return (row) => of[row] === code;
  if (key !== "group" || name !== SMALL_GROUPS || profile.smallGroups.length === 0) return;
  const small = new Set(profile.smallGroups);
  return (row) => small.has(profile.groups[of[row]]);
}

/**
 * The rows whose text has every word of `search`, in any case.
 * @param {number[]} rows
 * @param {string[]} texts
 * @param {string} search
 */
export function searchRows(rows, texts, search) {
  const words = search.split(/\s+/).filter(Boolean);
  // The longest word tends to leave the fewest rows for the others.
  words.sort((a, b) => b.length - a.length);
  return words.reduce((kept, word) => {
    const matches = wordMatcher(word);
    return kept.filter((row) => matches(texts[row]));
  }, rows);
}

/**
 * A pattern needs no lower-case copy of each text, but a very long one does not compile.
 * @param {string} word
 * @returns {(text: string) => boolean}
 */
function wordMatcher(word) {
  const lower = word.toLowerCase();
  if (word.length > 1000) return (text) => text.length > 1000 && text.toLowerCase().includes(lower);
  const pattern = new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  return (text) => pattern.test(text);
}
