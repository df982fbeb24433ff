// The first view: what is wrong with the profile, what it is, and where its counts are.

import { countColumn, groupColumn, nameColumn, shareColumn } from "./columns.js";
import { curveCard } from "./curve.js";
import { card, factList, figureList, h, warningBox } from "./dom.js";
import { capitalised, exact, percent } from "./format.js";
import { heatCard } from "./heatmap.js";
import { hottestLinesCard } from "./lines.js";
import { profileAdvice } from "./source.js";
import { scrollingTable, tableRow } from "./table.js";
import { treemapCard } from "./treemap.js";

/** @import { Fact } from "./data.js" */
/** @import { View } from "./main.js" */
/** @import { Profile } from "./profile.js" */

const HOTTEST_ROWS = 10;

/**
 * @param {Profile} profile
 * @returns {View}
 */
export function overviewView(profile) {
  const { index, rows, ran } = profile;
  /** @type {Fact[]} */
  const figures = [
    ["Functions", exact(rows.length)],
    [`With ${index.unit}`, exact(ran.length)],
    [`Total ${index.unit}`, exact(index.total)],
  ];
  if (index.baseline) figures.push(["Overlap with the baseline", percent(index.baseline.overlap)]);
  const hasRun = ran.length > 0;
  const content = [
    ...index.warnings.map(warningBox),
    h("h1", {}, index.kind),
    h("section", { class: "card" }, figureList(figures), factList(index.facts)),
    index.lines && index.lines.hottest.length > 0 && hottestLinesCard(index, index.lines),
    hasRun && h("div", { class: "pair" }, curveCard(profile), treemapCard(profile)),
    index.heat.length > 0 && heatCard(index),
    hasRun
      ? hottestCard(profile)
      : card("Nothing was counted", `${capitalised(index.unit)} are zero in every function.`),
    hasRun && profileAdvice(index),
  ];
  return { tab: "overview", title: "Overview", content };
}

/** @param {Profile} profile */
function hottestCard(profile) {
  const columns = [
    nameColumn(profile),
    groupColumn(profile),
    shareColumn(profile),
    countColumn(profile),
  ];
  const headings = columns.map(({ label, classes }) => h("th", { class: classes }, label));
  const rows = profile.ran.slice(0, HOTTEST_ROWS).map((row) => tableRow(row, columns));
  const table = scrollingTable(headings, h("tbody", {}, ...rows));
  return card(
    "Hottest functions",
    "",
    table,
    h("p", {}, h("a", { href: "#functions" }, "All functions")),
  );
}
