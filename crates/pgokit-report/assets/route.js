// What the page shows is all in the URL's fragment: `#view?key=value&key=value`.

/** @import { At } from "./data.js" */
/** @typedef {{view: string, params: URLSearchParams}} Route */
/** @typedef {Record<string, string | number | null>} Changes Null or "" removes a key. */

/** @returns {Route} */
export function currentRoute() {
  const [view, ...query] = location.hash.slice(1).split("?");
  return { view, params: new URLSearchParams(query.join("?")) };
}

/**
 * @param {string} view
 * @param {Changes} changes
 * @param {URLSearchParams} [base] The parameters to change.
 */
export function fragment(view, changes, base) {
  const params = new URLSearchParams(base);
  for (const [key, value] of Object.entries(changes)) {
    if (value === null || value === "") params.delete(key);
    else params.set(key, String(value));
  }
  const query = params.toString();
  return query ? `#${view}?${query}` : `#${view}`;
}

/**
 * The current view with some parameters changed, and at its first page unless they name one.
 * @param {Changes} changes
 */
export function refined(changes) {
  const { view, params } = currentRoute();
  return fragment(view, { page: null, ...changes }, params);
}

/**
 * @param {number} row
 * @param {At} [at] The line to open at.
 * @param {number} [ownFile] The function's file, which goes without saying.
 */
export function functionFragment(row, at, ownFile) {
  const file = at && at[0] !== ownFile ? at[0] : null;
  return fragment("function", { id: row, file, line: at?.[1] ?? null });
}

/**
 * @param {URLSearchParams} params
 * @param {string} key
 * @returns {number | null} Null unless the value is a whole number.
 */
export function wholeParam(params, key) {
  const text = params.get(key) ?? "";
  return /^\d+$/.test(text) ? Number(text) : null;
}
