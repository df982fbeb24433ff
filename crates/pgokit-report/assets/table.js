// Tables: their sideways scrolling, and headings that sort them.

import { h } from "./dom.js";
import { refined } from "./route.js";

/** @import { Child } from "./dom.js" */
/** @import { Column } from "./columns.js" */
/** @import { Sort } from "./query.js" */

/**
 * A wide table scrolls by itself, and leaves the page as wide as the window. It says so, and fades
 * at an edge beyond which there is more, so that a number cut there does not pass for a whole one.
 * @param {Child[]} headings
 * @param {HTMLElement} body
 */
export function scrollingTable(headings, body) {
  const table = h("table", {}, h("thead", {}, h("tr", {}, ...headings)), body);
  table.style.setProperty("--columns", String(headings.length));
  const frame = h("div", { class: "scroll" }, table);
  const hint = h("p", { class: "note scroll-hint", hidden: "" }, "Scroll sideways for more ↔");
  const mark = () => {
    const beyond = frame.scrollWidth - frame.clientWidth;
    frame.classList.toggle("more-left", frame.scrollLeft > 1);
    frame.classList.toggle("more-right", beyond - frame.scrollLeft > 1);
    hint.hidden = beyond <= 1;
  };
  frame.addEventListener("scroll", mark);
  // The hint changes the layout, which an observer may not do in the frame that called it.
  const observer = new ResizeObserver(() => requestAnimationFrame(mark));
  observer.observe(frame);
  observer.observe(table);
  return h("div", {}, hint, frame);
}

/** How far each table of the page is scrolled. */
export function tableScrolls() {
  return [...document.querySelectorAll(".scroll")].map((frame) => frame.scrollLeft);
}

/** @param {number[]} scrolls From `tableScrolls`. */
export function scrollTables(scrolls) {
  document.querySelectorAll(".scroll").forEach((frame, nth) => {
    frame.scrollLeft = scrolls[nth] ?? 0;
  });
}

/**
 * @param {Column[]} columns
 * @param {Sort | undefined} sort
 * @param {string} param Where the URL has this table's order.
 */
export function sortHeadings(columns, sort, param) {
  return columns.map(({ key, label, classes }) => {
    const isCurrent = sort?.column.key === key;
    const descendsNext = isCurrent ? !sort.isDescending : classes.includes("number");
    const href = refined({ [param]: descendsNext ? `-${key}` : key });
    const order = descendsNext ? "ascending" : "descending";
    const link = h("a", { id: `${param}-${key}`, href }, label);
    return h("th", { class: classes, "aria-sort": isCurrent ? order : null }, link);
  });
}

/**
 * @param {number} row
 * @param {Column[]} columns
 */
export function tableRow(row, columns) {
  return h("tr", {}, ...columns.map(({ cell }) => cell(row)));
}
