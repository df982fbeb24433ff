// Opens the report, and shows the view that the URL names.

import { compareView } from "./compare.js";
import { flameBlock, loadIndex } from "./data.js";
import { card, h, warningLine } from "./dom.js";
import { flameView } from "./flame.js";
import { visible } from "./format.js";
import { functionView } from "./function.js";
import { functionsView } from "./functions.js";
import { listenToKeys } from "./keys.js";
import { linesView } from "./lines.js";
import { namedView } from "./named.js";
import { overviewView } from "./overview.js";
import { Profile } from "./profile.js";
import { currentRoute, wholeParam } from "./route.js";
import { scrollTables, tableScrolls } from "./table.js";

/** @import { Child } from "./dom.js" */

/**
 * @typedef {object} View
 * @property {string} tab
 * @property {string} title
 * @property {Child[]} content
 * @property {() => void} [onShown] Called once the content is in the document.
 */

const main = /** @type {HTMLElement} */ (document.querySelector("main"));

/** Counts the views asked for, so that a slow one does not replace a later one. */
let latestRequest = 0;

/**
 * @param {View} view The nearest to what the URL asks for.
 * @param {string} lack What the report does not have.
 */
function instead(view, lack) {
  const warning = warningLine(`This report has no ${lack}. The link may be to another report.`);
  return { ...view, content: [warning, ...view.content] };
}

/** @param {Profile} profile */
function firstView(profile) {
  const [named] = profile.index.views;
  return named ? namedView(profile.index, named) : overviewView(profile);
}

/** @param {Profile} profile */
function chooseView(profile) {
  const { view, params } = currentRoute();
  const { names, baseline, views, lines } = profile.index;
  const named = views.find(({ key }) => key === view);
  if (named) return namedView(profile.index, named);
  if (view === "") return firstView(profile);
  if (!profile.isShown) return instead(firstView(profile), `view “${view}”`);
  const row = wholeParam(params, "id");
  switch (view) {
    case "overview":
      return overviewView(profile);
    case "functions":
      return functionsView(profile);
    case "function":
      if (row !== null && row < names.length) return functionView(profile, row);
      history.replaceState(null, "", "#functions");
      return instead(functionsView(profile), `function with the id “${params.get("id") ?? ""}”`);
    case "lines":
      return lines ? linesView(profile.index, lines) : instead(overviewView(profile), "lines");
    case "flame":
      return flameBlock ? flameView() : instead(overviewView(profile), "flame graph");
    case "compare":
      return baseline ? compareView(profile, baseline) : instead(overviewView(profile), "baseline");
    default:
      return instead(firstView(profile), `view “${view}”`);
  }
}

/** @param {string} focus The id of an element. */
function currentPlace(focus) {
  return { focus, top: scrollY, tables: tableScrolls() };
}

/** @param {Profile} profile */
async function showView(profile) {
  const request = ++latestRequest;
  main.ariaBusy = "true";
  const { tab, title, content, onShown } = await chooseView(profile);
  if (request !== latestRequest) return;

  // A control that only changes its own view keeps the focus, and the page stays where it is.
  const control = document.activeElement?.closest("main :not(.row, #pane)[id]")?.id;
  const place = history.state ?? currentPlace(control ?? "");
  main.replaceChildren(h("div", { class: "stack" }, ...content));
  document.title = visible(`${title} · ${profile.index.title}`);
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.id === `tab-${tab}` ? "page" : null;
  }
  const focus = place.focus ? document.getElementById(place.focus) : null;
  (focus ?? main).focus({ preventScroll: true });
  const isKept = focus || history.state;
  scrollTo(0, isKept ? place.top : 0);
  scrollTables(isKept ? place.tables : []);
  onShown?.();
  main.ariaBusy = null;
}

/**
 * @param {string} advice
 * @param {Child} [detail]
 */
function showRefusal(advice, detail = null) {
  main.replaceChildren(card("This report cannot be shown", advice, detail));
  main.ariaBusy = null;
}

/** @param {unknown} error */
function showFailure(error) {
  const advice = "The file may be damaged, or the browser older than 2023. Write the report again.";
  showRefusal(advice, h("code", {}, String(error)));
}

async function openReport() {
  if (!document.getElementById("end")) {
    return showRefusal("The file was cut short. Copy it again, or write the report again.");
  }
  const profile = new Profile(await loadIndex());
  const { title, baseline, views, lines } = profile.index;
  document.querySelector("header .title")?.replaceWith(h("span", { class: "title", title }, title));
  const tabs = views.map(({ key, tab }) => h("a", { id: `tab-${key}`, href: `#${key}` }, tab));
  document.querySelector("header nav")?.prepend(...tabs);
  const parts = { profile: profile.isShown, baseline, lines, flame: flameBlock };
  for (const [part, isThere] of Object.entries(parts)) {
    for (const element of document.querySelectorAll(`[data-needs=${part}]`)) {
      element.toggleAttribute("hidden", !isThere);
    }
  }
  const show = () => showView(profile).catch(showFailure);

  // Going back returns to the link that was followed.
  history.scrollRestoration = "manual";
  /** @param {Event} event */
  const remember = ({ target }) => {
    const link = target instanceof Element && target.closest("a");
    if (link) history.replaceState(currentPlace(link.id || (link.closest("#pane")?.id ?? "")), "");
  };
  document.addEventListener("click", remember, { capture: true });
  addEventListener("hashchange", show);
  listenToKeys(async () => {
    if (!profile.isShown) return;
    if (!document.getElementById("search")) {
      history.pushState(null, "", "#functions");
      await show();
    }
    const box = document.querySelector("input");
    box?.focus();
    box?.select();
  });
  await show();
}

openReport().catch(showFailure);
