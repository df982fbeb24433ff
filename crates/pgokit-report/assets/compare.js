// The comparison with the baseline.

import {
  changeColumn,
  countColumn,
  figureColumn,
  groupColumn,
  nameColumn,
  shareBeforeColumn,
  shareColumn,
} from "./columns.js";
import { factList, figureList, h } from "./dom.js";
import { capitalised, exact, percent } from "./format.js";
import { functionList, shareNow } from "./list.js";
import { sumOf } from "./profile.js";
import { currentRoute, refined } from "./route.js";

/** @import { Baseline } from "./data.js" */
/** @import { View } from "./main.js" */
/** @import { Profile } from "./profile.js" */
/** @typedef {{key: string, note: string, sort: string, rows: number[]}} Movers */

/** @type {Movers[] | undefined} */
let knownMovers;

/**
 * Each list has the largest change first.
 * @param {Profile} profile
 * @param {Baseline} baseline
 */
function findMovers(profile, baseline) {
  const { counts } = profile.index;
  /** @type {Movers[]} */
  const movers = [
    { key: "gained", note: "In both, with a larger share now.", sort: "-change", rows: [] },
    { key: "lost", note: "In both, with a smaller share now.", sort: "change", rows: [] },
    { key: "appeared", note: "Not in the baseline.", sort: "-change", rows: [] },
    { key: "vanished", note: "Only in the baseline.", sort: "change", rows: [] },
  ];
  const [gained, lost, appeared, vanished] = movers;
  const sizes = new Float64Array(counts.length);
  for (let row = 0; row < counts.length; row++) {
    const change = profile.change(row);
    sizes[row] = Math.abs(change);
    if (counts[row] === null) vanished.rows.push(row);
    else if (baseline.counts[row] === null) appeared.rows.push(row);
    else if (change !== 0) (change > 0 ? gained : lost).rows.push(row);
  }
  for (const { rows } of movers) rows.sort((a, b) => sizes[b] - sizes[a]);
  return movers;
}

/**
 * @param {Profile} profile
 * @param {Baseline} baseline
 * @returns {View}
 */
export function compareView(profile, baseline) {
  const { unit, total } = profile.index;
  knownMovers ??= findMovers(profile, baseline);
  const wanted = currentRoute().params.get("show");
  const shown =
    knownMovers.find(({ key }) => key === wanted) ??
    knownMovers.find(({ rows }) => rows.length > 0) ??
    knownMovers[0];
  const tabs = knownMovers.map(({ key, rows }) => {
    const href = () => refined({ show: key, sort: null });
    const attributes = {
      id: `show-${key}`,
      href: href(),
      "aria-current": key === shown.key ? "true" : null,
    };
    const tab = h("a", attributes, `${capitalised(key)} `, h("small", {}, exact(rows.length)));
    // A search changes the URL without a new view, and carries over to the other lists.
    tab.addEventListener("click", () => tab.setAttribute("href", href()));
    return tab;
  });
  const summary = h(
    "section",
    { class: "card" },
    figureList([
      ["Overlap", percent(baseline.overlap)],
      [`Total ${unit} before`, exact(baseline.total)],
      [`Total ${unit}`, exact(total)],
    ]),
    factList([["Baseline", baseline.title], ...baseline.facts]),
    h(
      "p",
      { class: "note" },
      `The overlap is 100% if both spread their ${unit} alike. Changes are in percentage points (pp).`,
    ),
  );
  const columns = [
    nameColumn(profile),
    groupColumn(profile, (group) => refined({ group })),
    changeColumn(profile),
    shareBeforeColumn(profile, baseline.counts),
    shareColumn(profile),
    figureColumn(`${capitalised(unit)} before`, baseline.counts, "count-before"),
    countColumn(profile),
  ];
  /** @param {number[]} rows */
  const held = (rows) => {
    const now = shareNow(profile)(rows);
    const before = `${percent(sumOf(baseline.counts, rows) / profile.totalBefore)} of the baseline's`;
    if (shown.key === "vanished") return `${before} ${unit}`;
    return shown.key === "appeared" ? now : `${now} and ${before}`;
  };
  const content = [
    h("h1", {}, "Comparison"),
    summary,
    h(
      "nav",
      { class: "tabs", "aria-label": "Kinds of change" },
      ...tabs,
      h("span", { class: "note" }, shown.note),
    ),
    functionList(profile, shown.rows, columns, shown.sort, held),
  ];
  return { tab: "compare", title: "Comparison", content };
}
