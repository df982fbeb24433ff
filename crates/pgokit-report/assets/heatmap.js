// The heat map of the address space.

import { card, h } from "./dom.js";
import { amount, counted, exact, visible } from "./format.js";
import { largestOf } from "./profile.js";
import { functionFragment } from "./route.js";
import { shortened } from "./shorten.js";

/** @import { HeatRange, Index } from "./data.js" */

/** The style sheet has a colour for each, and one for no count at all. */
const HEAT_LEVELS = 6;

/**
 * The largest count of each level, from level 0. They grow by a constant factor.
 * @param {number} largest
 */
function heatBounds(largest) {
  const bounds = [0];
  for (let level = 1; level < HEAT_LEVELS; level++) {
    const bound = Number(Math.floor(largest ** (level / HEAT_LEVELS)).toPrecision(2));
    bounds.push(Math.max(bound, bounds[level - 1] + 1));
  }
  return [...bounds, Number.POSITIVE_INFINITY];
}

/** @param {Index} index */
export function heatCard(index) {
  const bounds = heatBounds(largestOf(index.heat.flatMap((range) => range.counts)));
  const legend = bounds.map((bound, level) => {
    const limit = level < HEAT_LEVELS ? `≤ ${exact(BigInt(bound))}` : "more";
    return h("li", {}, h("i", { class: `heat-${level}` }), level === 0 ? "none" : limit);
  });
  return card(
    "Address space",
    `The ${index.unit} by address, from left to right. A cell leads to its hottest function.`,
    h("ul", { class: "legend" }, ...legend),
    ...index.heat.map((range, nth) => heatGrid(index, range, `heat-${nth}`, bounds)),
  );
}

/**
 * @param {Index} index
 * @param {HeatRange} range
 * @param {string} id
 * @param {number[]} bounds
 */
function heatGrid(index, range, id, bounds) {
  /** @param {number} at */
  const address = (at) =>
    `0x${(BigInt(range.start) + BigInt(at) * BigInt(range.cellBytes)).toString(16)}`;
  const cells = range.counts.map((count, at) => {
    const row = range.functions[at];
    const title = `${address(at)} · ${amount(count, index.unit)}`;
    const level = `heat-${bounds.findIndex((bound) => Number(count) <= bound)}`;
    if (row === null) return h("i", { class: level, title });
    return h("a", {
      id: `${id}-${at}`,
      class: level,
      title: `${title} · ${shortened(index.names[row])}`,
      href: functionFragment(row),
      tabindex: -1,
    });
  });
  const grid = h("div", { class: "heat" }, ...cells);
  // One stop for the Tab key, from which the arrows lead on.
  grid.querySelector("a")?.setAttribute("tabindex", "0");
  grid.addEventListener("keydown", (event) => {
    const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    let at = cells.indexOf(/** @type {HTMLElement} */ (event.target)) + step;
    while (range.functions[at] === null) at += Math.sign(step);
    cells[at]?.focus();
  });

  const readout = h("p", { class: "readout code" });
  for (const type of ["focusin", "pointerover"]) {
    grid.addEventListener(type, ({ target }) => {
      if (target instanceof HTMLElement && target.title)
        readout.textContent = visible(target.title);
    });
  }
  const extent = `${address(0)} to ${address(cells.length)}, ${counted(range.cellBytes, "byte")} a cell`;
  const heading = h(
    "h3",
    {},
    h("span", { class: "code" }, range.label),
    " ",
    h("span", { class: "note" }, extent),
  );
  return h("div", {}, heading, grid, readout);
}
