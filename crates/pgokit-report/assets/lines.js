// The hottest lines of the whole profile.

import { compareText } from "./columns.js";
import { card, gradually, h, metered } from "./dom.js";
import { baseName, counted, exact, percent } from "./format.js";
import { searchBox } from "./list.js";
import { compareCounts, sumOf } from "./profile.js";
import { parseSort, searchRows, sortRows } from "./query.js";
import { currentRoute, functionFragment } from "./route.js";
import { briefName } from "./shorten.js";
import { highlighted, withoutTabs } from "./syntax.js";
import { scrollingTable, sortHeadings, tableRow } from "./table.js";

/** @import { Column } from "./columns.js" */
/** @import { Index, Lines } from "./data.js" */
/** @import { View } from "./main.js" */

const OVERVIEW_LINES = 8;
const FIRST_LINES = 100;

/**
 * @param {Index} index
 * @param {Lines} lines
 * @returns {Column[]}
 */
function lineColumns({ names, files }, { hottest, weight }) {
  const whole = Number(weight) || 1;
  return [
    {
      key: "line",
      label: "Line",
      classes: "name",
      compare(a, b) {
        const [x, y] = [hottest[a].at, hottest[b].at];
        return compareText(files[x[0]], files[y[0]]) || x[1] - y[1];
      },
      cell(nth) {
        const { at, row, text } = hottest[nth];
        const attributes = {
          id: `line-${nth}`,
          class: "row hot-line",
          href: functionFragment(row, at),
          title: files[at[0]],
        };
        const place = h("span", { class: "code" }, `${baseName(files[at[0]])}:${at[1]}`);
        const code = h("code", {}, ...highlighted(withoutTabs(text), false));
        return h("td", { class: "name" }, h("a", attributes, place, " ", code));
      },
    },
    {
      key: "function",
      label: "Function",
      classes: "group",
      compare: (a, b) => compareText(names[hottest[a].row], names[hottest[b].row]),
      cell(nth) {
        const { row, functions } = hottest[nth];
        const others = functions > 1 ? ` and ${counted(functions - 1, "other")}` : "";
        const attributes = {
          href: functionFragment(row),
          title: names[row] + others,
          tabindex: -1,
        };
        const link = h(
          "a",
          attributes,
          briefName(names[row], 40),
          functions > 1 && ` +${exact(functions - 1)}`,
        );
        return h("td", { class: "group host" }, link);
      },
    },
    {
      key: "share",
      label: "Share",
      classes: "number",
      compare: (a, b) => compareCounts(hottest[a].weight, hottest[b].weight),
      cell(nth) {
        const own = Number(hottest[nth].weight);
        return h(
          "td",
          metered(own / Number(hottest[0].weight), "number warm"),
          percent(own / whole),
        );
      },
    },
    {
      key: "count",
      label: "Count",
      classes: "number",
      compare: (a, b) => compareCounts(hottest[a].count, hottest[b].count),
      cell(nth) {
        const { count, isLeast } = hottest[nth];
        return h("td", { class: "number" }, `${isLeast ? "≥" : ""}${exact(count)}`);
      },
    },
  ];
}

/** @param {Lines} lines */
function sharesNote({ unit, isPartial }) {
  const among = isPartial ? " in the functions that have lines" : "";
  return `Shares are of the ${unit}${among}. A line's inlined copies are added up.`;
}

/**
 * @param {Index} index
 * @param {Lines} lines
 */
export function hottestLinesCard(index, lines) {
  const columns = lineColumns(index, lines);
  const headings = columns.map(({ label, classes }) => h("th", { class: classes }, label));
  const rows = lines.hottest.slice(0, OVERVIEW_LINES).map((_, nth) => tableRow(nth, columns));
  const table = scrollingTable(headings, h("tbody", {}, ...rows));
  return card(
    "Hottest lines",
    sharesNote(lines),
    table,
    h("p", {}, h("a", { href: "#lines" }, "More lines")),
  );
}

/**
 * @param {Index} index
 * @param {Lines} lines
 * @returns {View}
 */
export function linesView(index, lines) {
  const { hottest, unit } = lines;
  const columns = lineColumns(index, lines);
  const sort =
    parseSort(columns, currentRoute().params.get("sort")) ?? parseSort(columns, "-share");
  const all = sort ? sortRows([...hottest.keys()], sort) : [];
  const texts = hottest.map(
    ({ at, row, text }) => `${index.files[at[0]]}:${at[1]} ${index.names[row]} ${text}`,
  );
  const weights = hottest.map(({ weight }) => weight);
  const status = h("p", { class: "status", role: "status" });
  const results = h("div", { class: "results stack" });
  const update = () => {
    const found = searchRows(all, texts, currentRoute().params.get("q") ?? "");
    const share = percent(sumOf(weights, found) / (Number(lines.weight) || 1));
    const body = h("tbody", {});
    const more = gradually(body, found, FIRST_LINES, (nth) => tableRow(nth, columns));
    status.textContent =
      found.length === 0
        ? `None of the hottest ${counted(hottest.length, "line")} matches.`
        : `${counted(found.length, "line")}, with ${share} of the ${unit}`;
    results.replaceChildren();
    if (found.length > 0)
      results.append(scrollingTable(sortHeadings(columns, sort, "sort"), body), more || "");
  };
  update();
  const search = searchBox(update, "Search lines", "Search source, files and functions");
  const content = [
    h("h1", {}, "Hottest lines"),
    h(
      "section",
      { class: "card" },
      h("div", { class: "controls", role: "search" }, search),
      status,
      results,
      h("p", { class: "note" }, sharesNote(lines)),
    ),
  ];
  return { tab: "lines", title: "Hottest lines", content };
}
