// Opens the report, and shows the view that the URL names.

import { compareView } from "./compare.js";
import { loadIndex } from "./data.js";
import { card, h } from "./dom.js";
import { visible } from "./format.js";
import { functionView } from "./function.js";
import { functionsView } from "./functions.js";
import { listenToKeys } from "./keys.js";
import { overviewView } from "./overview.js";
import { Profile } from "./profile.js";
import { currentRoute, wholeParam } from "./route.js";

/** @import { Child } from "./dom.js" */
/** @typedef {{tab: string, title: string, content: Child[]}} View */

const main = /** @type {HTMLElement} */ (document.querySelector("main"));

/** Counts the views asked for, so that a slow one does not replace a later one. */
let latestRequest = 0;

/** @param {Profile} profile */
function chooseView(profile) {
  const { view, params } = currentRoute();
  const { names, baseline } = profile.index;
  const row = wholeParam(params, "id");
  if (view === "function" && row !== null && row < names.length) return functionView(profile, row);
  if (view === "function" || view === "functions") return functionsView(profile);
  return view === "compare" && baseline ? compareView(profile, baseline) : overviewView(profile);
}

/** @param {Profile} profile */
async function showView(profile) {
  const request = ++latestRequest;
  main.ariaBusy = "true";
  const { tab, title, content } = await chooseView(profile);
  if (request !== latestRequest) return;

  // A control that only changes its own view keeps the focus, and the page stays where it is.
  const control = document.activeElement?.closest("main :not(.row)[id]")?.id;
  const place = history.state ?? { focus: control, top: control ? scrollY : 0 };
  main.replaceChildren(h("div", { class: "stack" }, ...content));
  document.title = visible(`${title} · ${profile.index.title}`);
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.id === `tab-${tab}` ? "page" : null;
  }
  const focus = place.focus ? document.getElementById(place.focus) : null;
  (focus ?? main).focus({ preventScroll: true });
  scrollTo(0, focus || history.state ? place.top : 0);
  main.ariaBusy = null;
}

/** @param {unknown} error */
function showFailure(error) {
  const advice =
    "The file may be incomplete, or the browser older than 2023. Write the report again.";
  main.replaceChildren(card("This report cannot be shown", advice, h("code", {}, String(error))));
  main.ariaBusy = null;
}

async function openReport() {
  const profile = new Profile(await loadIndex());
  const { title, baseline } = profile.index;
  document.querySelector("header .title")?.replaceWith(h("span", { class: "title", title }, title));
  for (const element of document.querySelectorAll(".compares")) {
    element.toggleAttribute("hidden", !baseline);
  }
  const show = () => showView(profile).catch(showFailure);

  // Going back returns to the link that was followed.
  history.scrollRestoration = "manual";
  document.addEventListener("click", ({ target }) => {
    const link = target instanceof Element && target.closest("a");
    if (link) history.replaceState({ focus: link.id, top: scrollY }, "");
  });
  addEventListener("hashchange", show);
  listenToKeys(async () => {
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
