// Numbers and names as text.

/** @import { Count } from "./data.js" */

/** Stands where there is no figure. */
export const NONE = "–";

/**
 * Every digit, with a comma between thousands.
 * @param {Count | bigint | null} count
 */
export function exact(count) {
  return count === null ? NONE : String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

/**
 * Such as "1 function" or "1,200 functions".
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
  return `${exact(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * Such as "1 branch" or "1,200 branches".
 * @param {Count} count
 * @param {string} unit In the plural.
 */
export function amount(count, unit) {
  return `${exact(count)} ${count === 1 ? unit.replace(/(?<=ch)es$|s$/, "") : unit}`;
}

/**
 * Only nothing is 0%, and only all is 100%.
 * @param {number} share From 0 to 1.
 */
export function percent(share) {
  if (share === 0) return "0%";
  if (share >= 1) return "100%";
  if (share < 0.0001) return "<0.01%";
  return share > 0.9999 ? ">99.99%" : `${(100 * share).toFixed(2)}%`;
}

/**
 * A change of share, in percentage points.
 * @param {number} change From -1 to 1.
 */
export function points(change) {
  if (change === 0) return "0 pp";
  const size = 100 * Math.abs(change);
  if (size < 0.001) return "≈0 pp";
  return `${change > 0 ? "+" : "−"}${size.toFixed(size < 0.01 ? 3 : 2)} pp`;
}

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * A label as a word of a URL.
 * @param {string} label
 */
export function slug(label) {
  return label.toLowerCase().replaceAll(" ", "-");
}

/**
 * Spells out the characters that are invisible, or that would reorder the text around them.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(
    /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu,
    (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );
}
