// The sections of one function: counters, bars and tables.

import { compareText } from "./columns.js";
import { card, factList, gradually, h, metered, paragraph } from "./dom.js";
import { exact, NONE, percent, slug } from "./format.js";
import { compareCounts, largestOf } from "./profile.js";
import { parseSort, sortRows } from "./query.js";
import { currentRoute, functionFragment, refined } from "./route.js";
import { briefName, shortened } from "./shorten.js";
import { scrollingTable, sortHeadings, tableRow } from "./table.js";

/** @import { Column } from "./columns.js" */
/** @import { Bars, Cell, Counters, Label, Section, Style, Table } from "./data.js" */
/** @import { Child } from "./dom.js" */

/** The rows that a table shows at first. A longer one starts with its hottest. */
const FIRST_ROWS = 20;

/** @param {Section[]} sections */
export function sectionCards(sections) {
  const cards = [];
  for (let at = 0; at < sections.length; at++) {
    const section = sections[at];
    const parts = section.type === "group" ? sections.slice(at + 1, at + 1 + section.size) : [];
    cards.push({ section, parts });
    at += parts.length;
  }
  const stack = h("div", { class: "stack" });
  const more = gradually(stack, cards, 20, ({ section, parts }) =>
    card(section.title, section.note, ...sectionContent(section), ...parts.flatMap(sectionPart)),
  );
  return [stack, more];
}

/** @param {Section} section */
function sectionPart(section) {
  const note = h("span", { class: "note" }, section.note);
  return [
    h("h3", { class: "part" }, h("b", {}, section.title), " ", note),
    ...sectionContent(section),
  ];
}

/**
 * @param {Section} section
 * @returns {Child[]}
 */
function sectionContent(section) {
  switch (section.type) {
    case "counters":
      return counterGrid(section);
    case "bars":
      return barList(section);
    case "table":
      return cellTable(section, slug(section.title));
    case "text":
      return [...section.paragraphs.map(paragraph), factList(section.facts)];
    case "group":
      return [];
  }
}

/**
 * @param {Label} label Its text may be a chain of callers.
 * @param {string | null} classes
 * @param {number} [limit] What to show of each name, in characters.
 */
export function labelLink({ text, link, line }, classes = "row", limit = undefined) {
  const shown = text
    .split(" ← ")
    .map((name) => (limit ? briefName(name, limit) : shortened(name)))
    .join(" ← ");
  const title = shown === text && !limit ? null : text;
  if (link === undefined)
    return h("span", { class: classes === "row" ? null : classes, title }, shown);
  return h("a", { class: classes, href: functionFragment(link, line), title }, shown);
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
      h("span", { class: missing ? "label" : "label code" }, labelLink(label)),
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

/**
 * @param {Table} section
 * @param {string} param Where the URL has its order.
 */
function cellTable({ columns: headings, rows }, param) {
  /** @type {Column[]} */
  const columns = headings.map(([label, style], at) => {
    const cells = rows.map((row) => row[at] ?? null);
    const largest = style === "heat" ? largestOf(cells.map(plainValue)) : 0;
    const isText = style === "text" || style === "code";
    return {
      key: slug(label),
      label,
      classes: isText ? "" : "number",
      compare: (a, b) => compareCells(cells[a], cells[b], isText),
      cell: (row) => tableCell(cells[row], style, largest),
    };
  });
  const heat = columns[headings.findIndex(([, style]) => style === "heat")];
  const usual = heat && rows.length > FIRST_ROWS ? { column: heat, isDescending: true } : undefined;
  const sort = parseSort(columns, currentRoute().params.get(param)) ?? usual;
  const order = [...rows.keys()];
  const body = h("tbody", {});
  const more = gradually(body, sort ? sortRows(order, sort) : order, FIRST_ROWS, (row) =>
    tableRow(row, columns),
  );
  return [scrollingTable(sortHeadings(columns, sort, param), body), more];
}

/** @param {Cell} cell */
function plainValue(cell) {
  if (cell === null || typeof cell !== "object") return cell;
  return "value" in cell ? cell.value : cell.text;
}

/**
 * Numbers within text go by their value, so that line 9 comes before line 10.
 * @param {Cell} a
 * @param {Cell} b
 * @param {boolean} isText
 */
function compareCells(a, b, isText) {
  const [x, y] = [a, b].map(plainValue);
  if (!isText) return compareCounts(x, y);
  const [left, right] = [x, y].map((text) => String(text ?? "").split(/(0x[\da-f]+|-?\d+)/));
  for (let at = 0; at < Math.min(left.length, right.length); at++) {
    const order =
      at % 2 ? Number(BigInt(left[at]) - BigInt(right[at])) : compareText(left[at], right[at]);
    if (order !== 0) return order;
  }
  return left.length - right.length;
}

/**
 * @param {Cell} cell
 * @param {Style} style
 * @param {number} largest In its column.
 */
function tableCell(cell, style, largest) {
  const isText = style === "text" || style === "code";
  if (cell === null) return h("td", { class: isText ? "note" : "note number" }, NONE);
  if (isText || (typeof cell === "object" && !("value" in cell))) {
    const label = typeof cell === "object" ? cell : { text: String(cell) };
    return h("td", { class: label.text.length > 30 ? `${style} long` : style }, labelLink(label));
  }
  if (style === "share") return h("td", { class: "number" }, percent(Number(cell)));
  return h(
    "td",
    style === "heat" ? metered(Number(plainValue(cell)) / largest, "number") : { class: "number" },
    typeof cell === "object" ? cell.text : exact(cell),
  );
}
