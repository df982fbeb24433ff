// A list of functions with its search, filters, sortable headings and pages.

import { loadSymbols } from "./data.js";
import { h, scrollingTable } from "./dom.js";
import { counted, exact, percent } from "./format.js";
import { filterRows, parseSort, searchRows, sortRows } from "./query.js";
import { currentRoute, fragment, wholeParam } from "./route.js";

/** @import { Column } from "./columns.js" */
/** @import { Profile } from "./profile.js" */
/** @import { Sort } from "./query.js" */
/** @import { Changes } from "./route.js" */

const PAGE_ROWS = 100;
/** A longer menu is slow to open. A function's own view leads to any group. */
const MENU_GROUPS = 1000;

/**
 * The current view with some parameters changed, and at its first page unless they name one.
 * @param {Changes} changes
 */
export function refined(changes) {
  const { view, params } = currentRoute();
  return fragment(view, { page: null, ...changes }, params);
}

/**
 * @param {Profile} profile
 * @param {number[]} rows
 * @param {Column[]} columns
 * @param {string} usualSort The order that `rows` are in, as a URL gives it.
 */
export function functionList(profile, rows, columns, usualSort) {
  const { index } = profile;
  const { params } = currentRoute();
  const chosenSort = parseSort(columns, params.get("sort"));
  const sort = chosenSort ?? parseSort(columns, usualSort);
  const candidates = filterRows(profile, chosenSort ? sortRows(rows, chosenSort) : rows, params);
  const status = h("p", { class: "status", role: "status" });
  const results = h("div", { class: "results" });

  /** @param {string} search */
  async function show(search) {
    let found = searchRows(candidates, index.names, search);
    const isBySymbol = found.length === 0 && candidates.length > 0;
    if (isBySymbol) {
      status.textContent = "No name matches. Searching the symbols…";
      results.replaceChildren();
      results.ariaBusy = "true";
      const symbols = await loadSymbols();
      if (search !== box.value || !box.isConnected) return;
      found = searchRows(candidates, symbols, search);
    }
    const share = found.reduce((sum, row) => sum + Number(index.counts[row]), 0) / profile.total;
    const matched = `${counted(found.length, "function")}${isBySymbol ? " by symbol" : ""}`;
    status.textContent =
      found.length === 0
        ? "No function matches."
        : `${matched}, with ${percent(share)} of the ${index.unit}`;
    results.replaceChildren(...(found.length === 0 ? [] : resultPage(found, columns, sort)));
    results.ariaBusy = null;
  }

  const box = searchBox(params.get("q") ?? "", show);
  const groups = profile.hottestGroups.slice(0, MENU_GROUPS).map(({ name }) => name);
  const group = params.get("group") ?? "";
  if (!groups.includes(group) && index.groups.names.includes(group)) groups.push(group);
  const flags = index.flags.names.filter(Boolean);
  const controls = h(
    "div",
    { class: "controls", role: "search" },
    box,
    filterMenu("group", "All groups", groups),
    flags.length > 0 && filterMenu("flag", "Flagged or not", flags),
  );
  show(box.value);
  return h("section", { class: "card" }, controls, status, results);
}

/**
 * @param {string} search
 * @param {(search: string) => void} onSearch
 */
function searchBox(search, onSearch) {
  const box = h("input", {
    id: "search",
    type: "search",
    placeholder: "Search names, or paste a symbol",
    "aria-label": "Search functions",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
  });
  box.value = search;
  // A search is one step in the history, however many keys it took.
  let isUnderWay = false;
  box.addEventListener("input", () => {
    history[isUnderWay ? "replaceState" : "pushState"](null, "", refined({ q: box.value }));
    isUnderWay = true;
    onSearch(box.value);
  });
  return box;
}

/**
 * @param {string} key
 * @param {string} everything The label of the choice that filters nothing.
 * @param {string[]} names
 */
function filterMenu(key, everything, names) {
  const options = [everything, ...names].map((name) => h("option", {}, name));
  const menu = h("select", { id: key, "aria-label": `Filter by ${key}` }, ...options);
  menu.selectedIndex = 1 + names.indexOf(currentRoute().params.get(key) ?? "");
  menu.addEventListener("change", () => {
    location.hash = refined({ [key]: names[menu.selectedIndex - 1] ?? null });
  });
  return menu;
}

/**
 * @param {number[]} rows
 * @param {Column[]} columns
 * @param {Sort | undefined} sort
 */
function resultPage(rows, columns, sort) {
  const pages = Math.ceil(rows.length / PAGE_ROWS);
  const page = Math.min(wholeParam(currentRoute().params, "page") || 1, pages);
  const headings = columns.map((column) => sortHeading(column, sort));
  const body = functionRows(rows.slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS), columns);
  return [scrollingTable(headings, body), ...(pages > 1 ? [pager(page, pages)] : [])];
}

/**
 * @param {number[]} rows
 * @param {Column[]} columns
 */
export function functionRows(rows, columns) {
  return h("tbody", {}, ...rows.map((row) => h("tr", {}, ...columns.map(({ cell }) => cell(row)))));
}

/**
 * @param {Column} column
 * @param {Sort | undefined} sort
 */
function sortHeading({ key, label, classes }, sort) {
  const isCurrent = sort?.column.key === key;
  const descendsNext = isCurrent ? !sort.isDescending : classes.includes("number");
  const link = h(
    "a",
    { id: `sort-${key}`, href: refined({ sort: descendsNext ? `-${key}` : key }) },
    label,
  );
  const order = descendsNext ? "ascending" : "descending";
  return h("th", { class: classes, "aria-sort": isCurrent ? order : null }, link);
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
