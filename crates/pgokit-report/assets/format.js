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
 * With fewer digits than `percent`.
 * @param {number} share From 0 to 1.
 * @param {boolean} isTinyBlank Whether to give nothing for less than 0.1%.
 */
export function roughPercent(share, isTinyBlank = false) {
  if (share === 0 || share >= 1) return percent(share);
  if (share < 0.001) return isTinyBlank ? "" : "<0.1%";
  if (share > 0.999) return ">99.9%";
  return `${(100 * share).toFixed(share < 0.0995 || share > 0.9005 ? 1 : 0)}%`;
}

const compactNumbers = new Intl.NumberFormat("en", { notation: "compact" });

/**
 * Such as "1.2M".
 * @param {Count} count
 */
export function compact(count) {
  return Number(count) < 1e15
    ? compactNumbers.format(Number(count))
    : Number(count).toExponential(0);
}

/** @param {string} path */
export function baseName(path) {
  return path.slice(path.search(/[^/\\]*$/));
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
