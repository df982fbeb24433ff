// What the views derive from the index: shares, ranks, groups and orders.

/** @import { Count, Index } from "./data.js" */

/** Stands, in the place of a group, for those that are too small for a tile of their own. */
export const SMALL_GROUPS = "(small groups)";
/** A group with less than this share would be too small to point at. */
export const SMALLEST_TILE = 0.003;
const MOST_TILES = 60;

/**
 * Negative if `a` is the smaller. Exact for counts of any size, and null is the smallest.
 * @param {Count | null} a
 * @param {Count | null} b
 */
export function compareCounts(a, b) {
  if (typeof a === "string" && typeof b === "string") return Number(BigInt(a) - BigInt(b));
  return Number(a ?? -1) - Number(b ?? -1);
}

/**
 * Rounded, which suits the scale of a bar.
 * @param {unknown[]} counts
 */
export function largestOf(counts) {
  let largest = 0;
  for (const count of counts) largest = Math.max(largest, Number(count) || 0);
  return largest;
}

/**
 * Rounded, which suits a share.
 * @param {(Count | null)[]} counts
 * @param {number[]} rows
 */
export function sumOf(counts, rows) {
  return rows.reduce((sum, row) => sum + Number(counts[row]), 0);
}

export class Profile {
  /** @param {Index} index */
  constructor(index) {
    const { counts, groups } = index;
    this.index = index;
    /** A report of named views alone has no profile to show. */
    this.isShown = counts.length > 0 || index.views.length === 0;
    this.total = Number(index.total) || 1;
    this.totalBefore = Number(index.baseline?.total) || 1;

    /** @type {number[]} The rows with a count, the largest first. */
    this.ran = [];
    const idle = [];
    /** In the order of `index.groups.names`. */
    this.groups = groups.names.map((name) => ({ name, count: 0, functions: 0 }));
    for (let row = 0; row < counts.length; row++) {
      if (counts[row] === null) continue;
      if (counts[row] === 0) idle.push(row);
      else this.ran.push(row);
      const group = this.groups[groups.of[row]];
      group.count += Number(counts[row]);
      group.functions++;
    }
    this.ran.sort((a, b) => compareCounts(counts[b], counts[a]));
    /** Every row but those that only the baseline has, the largest count first. */
    this.rows = this.ran.concat(idle);
    this.hottestGroups = this.groups.toSorted((a, b) => b.count - a.count);
    const counted = this.hottestGroups.filter(({ count }) => count > 0);
    this.largeGroups = counted
      .filter(({ count }) => count / this.total >= SMALLEST_TILE)
      .slice(0, MOST_TILES);
    this.smallGroups = counted.slice(this.largeGroups.length);
  }

  /** @param {number} row */
  share(row) {
    return Number(this.index.counts[row]) / this.total;
  }

  /** @param {number} row */
  shareBefore(row) {
    return Number(this.index.baseline?.counts[row] ?? 0) / this.totalBefore;
  }

  /** @param {number} row */
  change(row) {
    return this.share(row) - this.shareBefore(row);
  }

  /**
   * From 1, and the same for equal counts.
   * @param {number} row One that ran.
   */
  rank(row) {
    const { counts } = this.index;
    return 1 + this.ran.findIndex((other) => counts[other] === counts[row]);
  }

  /** @param {number} row */
  group(row) {
    return this.index.groups.names[this.index.groups.of[row]];
  }

  /** @param {number} row */
  flag(row) {
    return this.index.flags.names[this.index.flags.of[row]];
  }
}
