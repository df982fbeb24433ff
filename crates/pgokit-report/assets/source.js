// A function on its source lines, with its hottest lines, callers and callees beside them.

import { loadFile } from "./data.js";
import { card, h, metered, paragraph, warningLine } from "./dom.js";
import { baseName, exact, roughPercent } from "./format.js";
import { namedParts, shareList } from "./hints.js";
import { ListingRows, setTabStops } from "./listing.js";
import { minimap } from "./minimap.js";
import { currentRoute, wholeParam } from "./route.js";

/** @import { Bar, Index, Listing } from "./data.js" */
/** @import { Row } from "./listing.js" */

/** A listing of more rows takes all the height that it may. */
const LONG_ROWS = 80;
const SIDE_ROWS = 8;
/** What the side shows of a name, in characters. */
const SIDE_NAME = 26;
const COUNTS_ARE = {
  exact: "exact",
  estimated: "estimates",
  samples: "samples",
};

/** The line that is chosen, which the URL names. */
class Cursor {
  /**
   * @param {ListingRows} listing
   * @param {HTMLElement} pane
   */
  constructor(listing, pane) {
    this.listing = listing;
    this.pane = pane;
    /** @type {Row | undefined} */
    this.row = undefined;
    this.hottest = listing.rows.filter(({ own }) => own > 0).sort((a, b) => b.own - a.own);
    this.hotter = h("button", { type: "button", class: "previous" }, "Hotter");
    this.colder = h("button", { type: "button", class: "next" }, "Colder");
    this.status = h("span", { class: "status", role: "status" });
    this.hotter.addEventListener("click", () => this.moveIn(this.hottest, -1, true));
    this.colder.addEventListener("click", () => this.moveIn(this.hottest, 1, true));
  }

  /**
   * @param {Row} row
   * @param {boolean} isCentred Otherwise it scrolls only if it must.
   */
  show(row, isCentred) {
    const { listing, pane } = this;
    this.mark(false);
    this.row = row;
    // What lies around it must have its true height before the pane can scroll there.
    const nth = listing.blocks.indexOf(row.block);
    for (const block of listing.blocks.slice(Math.max(nth - 1, 0), nth + 2)) listing.fill(block);
    this.mark(true);
    const box = /** @type {HTMLElement} */ (row.element).getBoundingClientRect();
    const [top, height] = [box.top - pane.getBoundingClientRect().top, pane.clientHeight];
    if (isCentred || top < 0.15 * height || top + box.height > 0.9 * height) {
      pane.scrollTop += top - 0.4 * height;
    }
    const rank = this.hottest.indexOf(row);
    const place = `${exact(rank + 1)} of ${exact(this.hottest.length)} by heat`;
    this.status.textContent = `Line ${row.at[1]}${rank < 0 ? "" : `, ${place}`}`;
    this.hotter.ariaDisabled = rank === 0 ? "true" : null;
    this.colder.ariaDisabled = rank === this.hottest.length - 1 ? "true" : null;
  }

  /** @param {boolean} isChosen */
  mark(isChosen) {
    const element = this.row?.element;
    if (!element) return;
    element.ariaCurrent = isChosen ? "true" : null;
    setTabStops(element, isChosen);
    setTabStops(element.closest(".excerpt")?.firstElementChild, isChosen);
  }

  /**
   * @param {Row} row
   * @param {"pushState" | "replaceState"} step
   */
  choose(row, step, isCentred = true) {
    history[step](null, "", this.listing.fragmentOf(row.at));
    this.show(row, isCentred);
    this.pane.scrollIntoView({ block: "nearest" });
  }

  /**
   * @param {Row[]} rows
   * @param {number} step
   * @param {boolean} isCentred
   */
  moveIn(rows, step, isCentred) {
    const nth = this.row ? rows.indexOf(this.row) : -1;
    const next = rows[nth < 0 ? 0 : nth + step];
    if (next) this.choose(next, "replaceState", isCentred);
  }

  /**
   * The hottest line of the function's own text, unless most of its weight is in inlined code whose
   * text is there to read.
   */
  usualRow() {
    const { rows, whole } = this.listing;
    const [hottest] = this.hottest;
    const around = hottest?.excerpt.lines.reduce((sum, line) => sum + Number(line.weight), 0);
    if (hottest?.text && around > whole / 2) return hottest;
    const own = rows.filter(({ excerpt }) => !excerpt.isInlined);
    return own.reduce((best, row) => (row.weight > best.weight ? row : best), rows[0]);
  }
}

/**
 * @param {Index} index
 * @param {number} id The function's row.
 * @param {Listing} data
 */
export async function sourceView(index, id, data) {
  const numbers = [...new Set(data.excerpts.map(({ file }) => file))];
  const texts = await Promise.all(numbers.map(loadFile));
  const files = new Map(numbers.map((number, nth) => [number, texts[nth]]));
  const listing = new ListingRows(index, id, data, files);
  const attributes = {
    id: "pane",
    class: "pane",
    tabindex: 0,
    role: "region",
    "aria-label": "Source",
  };
  const pane = h("div", attributes, listing.element);
  const cursor = new Cursor(listing, pane);

  const { params } = currentRoute();
  const wanted = [wholeParam(params, "file") ?? numbers[0], wholeParam(params, "line")];
  const named = listing.byPlace.get(String(wanted));
  const lack = `This function has no line “${params.get("line")}” in this report.`;

  const counts = `Counts are ${COUNTS_ARE[data.accuracy]}${data.doubt ? `, since ${data.doubt}` : ""}.`;
  const key = `${counts} Shares are of this function's ${index.lines?.unit}.`;
  const element = h(
    "div",
    { class: "source" },
    h(
      "section",
      { class: listing.rows.length > LONG_ROWS ? "card text long" : "card text" },
      h(
        "div",
        { class: "toolbar" },
        h("p", { class: "note" }, key),
        h(
          "nav",
          { class: "pager", "aria-label": "Hot lines" },
          cursor.status,
          cursor.hotter,
          cursor.colder,
        ),
      ),
      h(
        "div",
        { class: "frame" },
        pane,
        minimap(listing, pane, (row) => cursor.choose(row, "pushState")),
      ),
    ),
    h(
      "aside",
      { class: "stack" },
      cursor.hottest.length > 0 && hotRowsCard(listing, cursor.hottest),
      neighboursCard("Callers", data.callers),
      neighboursCard("Callees", data.callees),
    ),
  );
  listenInListing(element, cursor);

  const content = [
    params.has("line") && !named && warningLine(lack),
    !index.lines?.hasText && textAdvice("The source was left out of this report."),
    texts[0].problem !== null &&
      Object.keys(texts[0].text).length === 0 &&
      textAdvice("For the text, write the report again with `--source-dir` or `--source-map`."),
    element,
  ];
  const onShown = () => {
    const row = named ?? cursor.usualRow();
    if (row) cursor.show(row, true);
    listing.follow(pane);
  };
  return { content, onShown };
}

/**
 * Says why a whole report has no lines, if it has none.
 * @param {Index} index
 */
export function profileAdvice({ lines, withoutLines }) {
  return (
    !lines && withoutLines && textAdvice(`This profile is not on source lines: ${withoutLines}.`)
  );
}

/** @param {string} text */
export function textAdvice(text) {
  return h("div", { class: "advice" }, paragraph(text));
}

/**
 * @param {HTMLElement} element
 * @param {Cursor} cursor
 */
function listenInListing(element, cursor) {
  const { listing, pane } = cursor;
  const rowOf = (/** @type {Element | null | undefined} */ link) =>
    listing.byPlace.get(link?.getAttribute("data-at") ?? "");
  element.addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    // Going back returns to the line that was left.
    const from = rowOf(link.closest(".line")?.firstElementChild);
    if (from) history.replaceState(history.state, "", listing.fragmentOf(from.at));
    const to = rowOf(link);
    if (!to) return;
    event.preventDefault();
    cursor.choose(to, to === from ? "replaceState" : "pushState", false);
    pane.focus({ preventScroll: true });
  });
  pane.addEventListener("keydown", (event) => {
    const step = { j: 1, k: -1 }[event.key];
    if (!step || event.ctrlKey || event.metaKey || event.altKey) return;
    event.stopPropagation();
    const stops = listing.rows.filter((row) => row === cursor.row || row.weight || row.line?.count);
    cursor.moveIn(stops, step, false);
    pane.focus({ preventScroll: true });
  });
}

/**
 * @param {ListingRows} listing
 * @param {Row[]} hottest
 */
function hotRowsCard(listing, hottest) {
  const largest = hottest[0].own;
  const items = hottest.slice(0, SIDE_ROWS).map(({ at, text, own: weight }) => {
    const link = listing.lineLink(at, String(at[1]));
    link.className = "row";
    const shown = text.trim() || baseName(listing.index.files[at[0]]);
    link.append(" ", h("code", { title: shown }, shown));
    return h(
      "li",
      {},
      h("span", metered(weight / largest, "number"), roughPercent(weight / listing.whole)),
      link,
    );
  });
  return card("Hottest lines", "", h("ol", { class: "hot-rows" }, ...items));
}

/**
 * @param {string} title
 * @param {Bar[]} bars
 */
function neighboursCard(title, bars) {
  return (
    bars.length > 0 && card(title, "", shareList(namedParts(bars, "row", SIDE_NAME), SIDE_ROWS))
  );
}
