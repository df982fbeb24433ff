// A list of functions with its search, filters, sortable headings and pages.

import { loadedSymbols, loadSymbols } from "./data.js";
import { h, warningLine } from "./dom.js";
import { counted, exact, percent } from "./format.js";
import { SMALL_GROUPS, sumOf } from "./profile.js";
import { parseSort, rowFilter, searchRows, sortRows } from "./query.js";
import { currentRoute, refined, wholeParam } from "./route.js";
import { scrollingTable, scrollTables, sortHeadings, tableRow, tableScrolls } from "./table.js";

/** @import { Column } from "./columns.js" */
/** @import { Profile } from "./profile.js" */
/** @import { Sort } from "./query.js" */
/** @import { Changes } from "./route.js" */

const PAGE_ROWS = 100;
/** A longer menu is slow to open. A function's own view leads to any group. */
const MENU_GROUPS = 1000;

/**
 * @param {Profile} profile
 * @param {number[]} rows
 * @param {Column[]} columns
 * @param {string} usualSort The order that `rows` are in, as a URL gives it.
 * @param {(rows: number[]) => string} held Says how much some rows hold.
 */
export function functionList(profile, rows, columns, usualSort, held = shareNow(profile)) {
  const { index } = profile;
  const chosenSort = parseSort(columns, currentRoute().params.get("sort"));
  const sort = chosenSort ?? parseSort(columns, usualSort);
  const sorted = chosenSort ? sortRows(rows, chosenSort) : rows;
  const status = h("p", { class: "status", role: "status" });
  const results = h("div", { class: "results" });
  let latestUpdate = 0;

  // The controls stay in place, so that a menu remembers the letters typed so far.
  async function update() {
    const thisUpdate = ++latestUpdate;
    const { params } = currentRoute();
    const { candidates, warnings } = filtered(profile, sorted, params);
    const search = params.get("q") ?? "";
    const scrolls = tableScrolls();
    let found = searchRows(candidates, index.names, search);
    const isBySymbol = found.length === 0 && candidates.length > 0;
    if (isBySymbol) {
      status.textContent = "No name matches. Searching the symbols…";
      results.replaceChildren();
      results.ariaBusy = "true";
      // Without a wait, the rows are there when going back restores the focus.
      const symbols = loadedSymbols ?? (await loadSymbols().catch(() => undefined));
      if (thisUpdate !== latestUpdate) return;
      if (!symbols) warnings.push(warningLine("The symbols are damaged. Write the report again."));
      found = symbols ? searchRows(candidates, symbols, search) : [];
    }
    const matched = `${counted(found.length, "function")}${isBySymbol ? " by symbol" : ""}`;
    status.textContent =
      found.length === 0 ? "No function matches." : `${matched}, with ${held(found)}`;
    results.replaceChildren(...warnings, ...resultPage(found, columns, sort));
    results.ariaBusy = null;
    if (results.isConnected) scrollTables(scrolls);
  }

  const flags = index.flags.names.filter(Boolean);
  const controls = h(
    "div",
    { class: "controls", role: "search" },
    searchBox(update, "Search functions", "Search names, or paste a symbol"),
    filterMenu("group", "All groups", menuGroups(profile), update),
    flags.length > 0 && filterMenu("flag", "Flagged or not", flags, update),
  );
  update();
  return h("section", { class: "card" }, controls, status, results);
}

/**
 * @param {Profile} profile
 * @returns {(rows: number[]) => string}
 */
export function shareNow({ index, total }) {
  return (rows) => `${percent(sumOf(index.counts, rows) / total)} of the ${index.unit}`;
}

/**
 * The rows of the group and with the flag that `params` name. One that the report lacks is ignored,
 * with a warning.
 * @param {Profile} profile
 * @param {number[]} rows
 * @param {URLSearchParams} params
 */
function filtered(profile, rows, params) {
  let candidates = rows;
  const warnings = [];
  for (const key of /** @type {const} */ (["group", "flag"])) {
    const name = params.get(key);
    if (!name) continue;
    const filter = rowFilter(profile, key, name);
    if (filter) candidates = candidates.filter(filter);
    else warnings.push(warningLine(`This report has no ${key} “${name}”, so it is ignored.`));
  }
  return { candidates, warnings };
}

/**
 * By name, so that typing a whole name finds it before a longer one, and with `(global)` last.
 * @param {Profile} profile
 */
function menuGroups(profile) {
  const groups = new Set(profile.hottestGroups.slice(0, MENU_GROUPS).map(({ name }) => name));
  for (const name of [SMALL_GROUPS, currentRoute().params.get("group")]) {
    if (name && rowFilter(profile, "group", name)) groups.add(name);
  }
  const { compare } = new Intl.Collator("en");
  return [...groups].sort((a, b) => Number(a[0] === "(") - Number(b[0] === "(") || compare(a, b));
}

/**
 * Keeps the URL in step with a control. One use of it is one step in the history, however many
 * keys it took.
 * @param {HTMLElement} control
 * @param {() => Changes} read
 * @param {() => void} update
 */
function bindToUrl(control, read, update) {
  let isUnderWay = false;
  for (const type of ["blur", "pointerdown"]) {
    control.addEventListener(type, () => {
      isUnderWay = false;
    });
  }
  control.addEventListener("input", () => {
    history[isUnderWay ? "replaceState" : "pushState"](null, "", refined(read()));
    isUnderWay = true;
    update();
  });
  return control;
}

/**
 * @param {() => void} update
 * @param {string} label
 * @param {string} placeholder
 */
export function searchBox(update, label, placeholder) {
  const box = h("input", {
    id: "search",
    type: "search",
    placeholder,
    "aria-label": label,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
  });
  box.value = currentRoute().params.get("q") ?? "";
  return bindToUrl(box, () => ({ q: box.value }), update);
}

/**
 * @param {string} key
 * @param {string} everything The label of the choice that filters nothing.
 * @param {string[]} names
 * @param {() => void} update
 */
function filterMenu(key, everything, names, update) {
  const options = [everything, ...names].map((name) => h("option", {}, name));
  const menu = h("select", { id: key, "aria-label": `Filter by ${key}` }, ...options);
  menu.selectedIndex = 1 + names.indexOf(currentRoute().params.get(key) ?? "");
  return bindToUrl(menu, () => ({ [key]: names[menu.selectedIndex - 1] ?? null }), update);
}

/**
 * @param {number[]} rows
 * @param {Column[]} columns
 * @param {Sort | undefined} sort
 */
function resultPage(rows, columns, sort) {
  if (rows.length === 0) return [];
  const pages = Math.ceil(rows.length / PAGE_ROWS);
  const page = Math.min(wholeParam(currentRoute().params, "page") || 1, pages);
  const shown = rows.slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS);
  const body = h("tbody", {}, ...shown.map((row) => tableRow(row, columns)));
  const table = scrollingTable(sortHeadings(columns, sort, "sort"), body);
  return pages > 1 ? [table, pager(page, pages)] : [table];
}

/**
 * @param {number} page
 * @param {number} pages
 */
function pager(page, pages) {
  /**
   * @param {string} label
   * @param {number} to
   */
  const step = (label, to) =>
    to === page || to < 1 || to > pages
      ? h("span", { class: "note" }, label)
      : h("a", { class: label.toLowerCase(), href: refined({ page: to > 1 ? to : null }) }, label);
  return h(
    "nav",
    { class: "pager", "aria-label": "Pages" },
    step("First", 1),
    step("Previous", page - 1),
    h("span", {}, `Page ${exact(page)} of ${exact(pages)}`),
    step("Next", page + 1),
    step("Last", pages),
  );
}
