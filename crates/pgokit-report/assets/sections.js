// The sections of one function: counters, bars and tables.

import { card, gradually, h, metered, scrollingTable } from "./dom.js";
import { exact, NONE, percent } from "./format.js";
import { refined } from "./list.js";
import { compareCounts, largestOf } from "./profile.js";
import { currentRoute, functionFragment } from "./route.js";

/** @import { Bars, Cell, Counters, Label, Section, Style, Table } from "./data.js" */

/** @param {Section} section */
export function sectionCard(section) {
  const { title, note } = section;
  switch (section.type) {
    case "counters":
      return card(title, note, ...counterGrid(section));
    case "bars":
      return card(title, note, ...barList(section));
    case "table":
      return card(title, note, ...cellTable(section));
  }
}

/** @param {Label} label */
function labelNode({ text, link }) {
  return link === undefined ? text : h("a", { class: "row", href: functionFragment(link) }, text);
}

/** @param {Counters} section */
function counterGrid({ values }) {
  const isByCount = currentRoute().params.get("counters") === "largest";
  const order = values.map((_, nth) => nth);
  if (isByCount) order.sort((a, b) => compareCounts(values[b], values[a]));
  const href = refined({ counters: isByCount ? null : "largest" });
  const toggle = h(
    "a",
    { id: "counter-order", href },
    isByCount ? "Show in order" : "Show the largest first",
  );

  const largest = largestOf(values);
  const grid = h("ol", { class: "counters", style: `--digits:${exact(BigInt(largest)).length}` });
  const more = gradually(grid, order, 240, (nth) => {
    const attributes = metered(Number(values[nth]) / largest, values[nth] === 0 ? "note" : "");
    return h("li", attributes, h("small", {}, String(nth)), h("span", {}, exact(values[nth])));
  });
  return [values.length > 1 && h("p", {}, toggle), grid, more];
}

/** @param {Bars} section */
function barList({ rows }) {
  const total = rows.reduce((sum, { count }) => sum + Number(count), 0) || 1;
  /** @param {Bars["rows"][number]} bar */
  const draw = ({ label, count, missing }) => {
    const share = Number(count) / total;
    return h(
      "li",
      { class: missing ? "missing" : null },
      h("span", metered(share, count === null ? "track unknown" : "track")),
      h("span", { class: "number" }, count === null ? NONE : percent(share)),
      h("span", { class: "number" }, count === null ? "unknown" : exact(count)),
      h("span", { class: missing ? "label" : "label code" }, labelNode(label)),
    );
  };
  // What was not recorded stays in sight, however many bars come before it.
  const recorded = h("ul", {});
  const more = gradually(
    recorded,
    rows.filter(({ missing }) => !missing),
    30,
    draw,
  );
  const lost = h("ul", {}, ...rows.filter(({ missing }) => missing).map(draw));
  return [h("div", { class: "bars" }, recorded, more, lost)];
}

/** @param {Table} section */
function cellTable({ columns, rows }) {
  const largest = columns.map(([, style], at) =>
    style === "heat" ? largestOf(rows.map((row) => row[at])) : 0,
  );
  const headings = columns.map(([label, style]) =>
    h("th", { class: style === "text" || style === "code" ? null : "number" }, label),
  );
  const body = h("tbody", {});
  const more = gradually(body, rows, 50, (row) =>
    h("tr", {}, ...columns.map(([, style], at) => tableCell(row[at] ?? null, style, largest[at]))),
  );
  return [scrollingTable(headings, body), more];
}

/**
 * @param {Cell} cell
 * @param {Style} style
 * @param {number} largest In its column.
 */
function tableCell(cell, style, largest) {
  const isText = style === "text" || style === "code";
  if (cell === null) return h("td", { class: isText ? "note" : "note number" }, NONE);
  if (isText || typeof cell === "object") {
    const label = typeof cell === "object" ? cell : { text: String(cell) };
    return h("td", { class: label.text.length > 30 ? `${style} long` : style }, labelNode(label));
  }
  if (style === "share") return h("td", { class: "number" }, percent(Number(cell)));
  return h(
    "td",
    style === "heat" ? metered(Number(cell) / largest, "number") : { class: "number" },
    exact(cell),
  );
}
