// The columns of a list of functions: what each shows, and how it sorts.

import { cutAtStart, h, metered } from "./dom.js";
import { capitalised, exact, NONE, percent, points, slug } from "./format.js";
import { compareCounts } from "./profile.js";
import { fragment, functionFragment } from "./route.js";
import { shortened } from "./shorten.js";

/** @import { Count } from "./data.js" */
/** @import { Profile } from "./profile.js" */

/**
 * @typedef {object} Column
 * @property {string} key Its name in a URL.
 * @property {string} label
 * @property {string} classes Of its heading. A `number` sorts downwards first.
 * @property {(a: number, b: number) => number} compare Of two rows, for the ascending order.
 * @property {(row: number) => HTMLElement} cell
 */

/**
 * @param {string} a
 * @param {string} b
 */
export function compareText(a, b) {
  if (a === b) return 0;
  return a < b ? -1 : 1;
}

/** @param {string} flag */
export function flagBadge(flag) {
  return flag !== "" && h("span", { class: "flag" }, flag);
}

/**
 * @param {Profile} profile
 * @returns {Column}
 */
export function nameColumn(profile) {
  const { names } = profile.index;
  return {
    key: "name",
    label: "Function",
    classes: "name",
    compare: (a, b) => compareText(names[a], names[b]),
    cell(row) {
      const attributes = {
        id: `row-${row}`,
        class: "row code",
        href: functionFragment(row),
        title: names[row],
      };
      const link = h("a", attributes, shortened(names[row]) || "(no name)");
      return h("td", { class: "name" }, h("div", {}, link, flagBadge(profile.flag(row))));
    },
  };
}

/**
 * @param {Profile} profile
 * @param {(group: string) => string} link
 * @returns {Column}
 */
export function groupColumn(profile, link = (group) => fragment("functions", { group })) {
  return {
    key: "group",
    label: "Group",
    classes: "group",
    compare: (a, b) => compareText(profile.group(a), profile.group(b)),
    cell(row) {
      const group = profile.group(row);
      // The menu of groups does the same for the keyboard, with one stop in place of a hundred.
      return h(
        "td",
        { class: "group" },
        h("a", { href: link(group), title: group, tabindex: -1 }, cutAtStart(group)),
      );
    },
  };
}

/**
 * @param {string} label
 * @param {(Count | null)[]} values
 * @returns {Column}
 */
export function figureColumn(label, values, key = slug(label)) {
  return {
    key,
    label,
    classes: "number",
    compare: (a, b) => compareCounts(values[a], values[b]),
    cell: (row) => h("td", { class: "number" }, exact(values[row])),
  };
}

/** @param {Profile} profile */
export function countColumn({ index }) {
  return figureColumn(capitalised(index.unit), index.counts, "count");
}

/**
 * @param {Profile} profile
 * @returns {Column}
 */
export function shareColumn(profile) {
  const { counts } = profile.index;
  const largest = profile.share(profile.ran[0]);
  return {
    key: "share",
    label: "Share",
    classes: "number",
    compare: (a, b) => compareCounts(counts[a], counts[b]),
    cell(row) {
      const share = profile.share(row);
      return h(
        "td",
        metered(share / largest, "number"),
        counts[row] === null ? NONE : percent(share),
      );
    },
  };
}

/**
 * @param {Profile} profile
 * @param {(Count | null)[]} counts The baseline's.
 * @returns {Column}
 */
export function shareBeforeColumn(profile, counts) {
  return {
    ...figureColumn("Share before", counts),
    cell: (row) =>
      h("td", { class: "number" }, counts[row] === null ? NONE : percent(profile.shareBefore(row))),
  };
}

/**
 * @param {Profile} profile
 * @returns {Column}
 */
export function changeColumn(profile) {
  return {
    key: "change",
    label: "Change",
    classes: "number",
    compare: (a, b) => profile.change(a) - profile.change(b),
    cell(row) {
      const change = profile.change(row);
      const direction = ["lost", "", "gained"][1 + Math.sign(change)];
      return h("td", { class: `number ${direction}` }, points(change));
    },
  };
}
