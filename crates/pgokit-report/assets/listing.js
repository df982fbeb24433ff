// The rows of a listing. They come in blocks, and only those near the window are drawn, so that a
// function of ten thousand lines opens at once and scrolls smoothly. The others hold their plain
// text, which the browser's own search finds.

import { cutAtStart, h, metered } from "./dom.js";
import { baseName, compact, counted, exact, roughPercent, visible } from "./format.js";
import { annotatedText, linePanels } from "./hints.js";
import { functionFragment } from "./route.js";
import { labelLink } from "./sections.js";
import { commentStarts, withoutTabs } from "./syntax.js";

/** @import { At, Excerpt, Index, Line, Listing, SourceFile } from "./data.js" */

/**
 * @typedef {object} Row
 * @property {At} at
 * @property {string} text
 * @property {boolean} isInComment
 * @property {Line | undefined} line What was counted, if it has code.
 * @property {number} own The weight of its own code.
 * @property {number} weight With the code that was inlined there.
 * @property {Excerpt} excerpt
 * @property {Block} block
 * @property {HTMLElement} [element]
 */
/** @typedef {{element: HTMLElement, rows: Row[]}} Block */

const BLOCK_ROWS = 24;
/** The least share of the hottest line's weight for each colour but the first. */
const HEAT_STEPS = [0.002, 0.02, 0.08, 0.25, 0.6];
const DEEPEST_INDENT = 32;
/** The start of a path in Rust's own library or in a downloaded crate, which says nothing. */
const PACKAGES = /^\/rustc\/[\da-f]+\/|^.*\/registry\/src\/[^/]+\//;

export class ListingRows {
  /**
   * @param {Index} index
   * @param {number} id The function's row in the index.
   * @param {Listing} listing
   * @param {Map<number, SourceFile>} files
   */
  constructor(index, id, listing, files) {
    this.index = index;
    this.id = id;
    this.listing = listing;
    this.files = files;
    this.whole = Number(listing.weight) || 1;
    this.formatCount = matchMedia("(max-width: 700px)").matches ? compact : exact;
    /** @type {Block[]} */
    this.blocks = [];
    const excerpts = listing.excerpts.map((excerpt) => this.addExcerpt(excerpt));
    this.rows = this.blocks.flatMap(({ rows }) => rows);
    this.byPlace = new Map(this.rows.map((row) => [String(row.at), row]));
    this.heaviest = this.rows.reduce((most, { own }) => Math.max(most, own), 1);
    for (const { element, excerpt } of excerpts) element.prepend(this.heading(excerpt));

    const widest = (/** @type {(row: Row) => string} */ text) =>
      this.rows.reduce((most, row) => Math.max(most, text(row).length), 1);
    const numbers = widest(({ at }) => String(at[1]));
    const counts = widest(({ line }) => this.countOf(line));
    const leftOut = `${counted(listing.leftOut, "colder piece")} of inlined code left out.`;
    this.element = h(
      "div",
      { class: "listing", style: `--numbers:${numbers}ch;--counts:${counts}ch` },
      ...excerpts.map(({ element }) => element),
      listing.leftOut > 0 && h("p", { class: "note left-out" }, leftOut),
    );
  }

  /** @param {Excerpt} excerpt */
  addExcerpt(excerpt) {
    const { file, first, last } = excerpt;
    const { text } = /** @type {SourceFile} */ (this.files.get(file));
    const lines = new Map(excerpt.lines.map((line) => [line.line, line]));
    const numbers = [];
    for (let number = first; number <= last && number in text; number++) numbers.push(number);
    // A file may be missing, or shorter than it was.
    const end = numbers.at(-1) ?? 0;
    for (const number of lines.keys()) if (number > end) numbers.push(number);
    const texts = numbers.map((number) => withoutTabs(text[number] ?? ""));
    const comments = commentStarts(texts);

    const element = h("section", { class: "excerpt" });
    for (let start = 0; start < numbers.length; start += BLOCK_ROWS) {
      const some = numbers.slice(start, start + BLOCK_ROWS);
      /** @type {Block} */
      const block = {
        element: h("div", { class: "block", style: `--rows:${some.length}` }),
        rows: [],
      };
      block.rows = some.map((number, nth) => {
        const line = lines.get(number);
        const own = Number(line?.weight ?? 0);
        const weight = own + Number(line?.inlined?.[0] ?? 0);
        const [text, isInComment] = [texts[start + nth], comments[start + nth]];
        return { at: [file, number], text, isInComment, line, own, weight, excerpt, block };
      });
      this.empty(block);
      this.blocks.push(block);
      element.append(block.element);
    }
    return { element, excerpt };
  }

  /** @param {Excerpt} excerpt */
  heading({ file, isInlined, name, through, lines }) {
    const [path, problem] = [this.index.files[file], this.files.get(file)?.problem];
    const weight = lines.reduce((sum, line) => sum + Number(line.weight), 0);
    const from = through && h("span", {}, " at ", this.lineLink(through, undefined, -1));
    const origin = h("span", {}, "Inlined", name && " ", name && labelLink(name, "code", 70), from);
    const heading = h(
      "h3",
      {},
      isInlined && origin,
      h("span", { class: "path code", title: path }, cutAtStart(path.replace(PACKAGES, ""))),
      this.listing.excerpts.length > 1 && h("b", {}, roughPercent(weight / this.whole)),
      problem ? h("span", { class: "problem" }, `${baseName(path)} ${problem}.`) : null,
    );
    setTabStops(heading, false);
    return heading;
  }

  /**
   * @param {At} at
   * @param {string} [text]
   * @param {number} [file] That of the line from which it leads.
   */
  lineLink(at, text, file = this.listing.excerpts[0].file) {
    const name = at[0] === file ? "" : `${baseName(this.index.files[at[0]])}:`;
    const shown = text ?? `${name}${at[1]}`;
    if (!this.byPlace.has(String(at))) return h("span", {}, shown);
    return h("a", { href: this.fragmentOf(at), "data-at": String(at) }, shown);
  }

  /** @param {At} at */
  fragmentOf(at) {
    return functionFragment(this.id, at, this.listing.excerpts[0].file);
  }

  /**
   * From 0 for no weight to 6.
   * @param {number} weight
   */
  heat(weight) {
    return weight && 1 + HEAT_STEPS.filter((step) => weight >= step * this.heaviest).length;
  }

  /** @param {Block} block */
  fill({ element, rows }) {
    if (!element.classList.contains("plain")) return;
    element.classList.remove("plain");
    for (const row of rows) row.element ??= this.draw(row);
    element.replaceChildren(...rows.map((row) => row.element ?? ""));
  }

  /**
   * @param {Block} block
   * @param {number} [height] What it had when drawn, in pixels.
   */
  empty({ element, rows }, height) {
    element.classList.add("plain");
    if (height) element.style.setProperty("--block", `${height}px`);
    element.textContent = rows.map(({ text }) => visible(text)).join("\n");
  }

  /** @param {HTMLElement} pane What scrolls. It is in the document. */
  follow(pane) {
    /** @type {Map<Element, Block>} */
    const byElement = new Map(this.blocks.map((block) => [block.element, block]));
    /** @param {IntersectionObserverEntry} entry */
    const update = ({ target, isIntersecting, boundingClientRect }) => {
      const block = /** @type {Block} */ (byElement.get(target));
      if (isIntersecting) return this.fill(block);
      const isInUse =
        target.querySelector("[aria-current], :focus") ||
        getSelection()?.containsNode(target, true);
      if (!isInUse && !target.matches(".plain")) this.empty(block, boundingClientRect.height);
    };
    const observer = new IntersectionObserver((entries) => entries.forEach(update), {
      root: pane,
      rootMargin: "100% 0px",
    });
    for (const { element } of this.blocks) observer.observe(element);
  }

  /** @param {Line | undefined} line */
  countOf(line) {
    return line ? `${line.isLeast ? "≥" : ""}${this.formatCount(line.count)}` : "";
  }

  /** @param {Row} row */
  draw(row) {
    const { at, text, isInComment, line, weight } = row;
    /** @type {import("./hints.js").LineLink} */
    const link = (to, shown) =>
      String(to) === String(at) ? h("span", {}, shown ?? "here") : this.lineLink(to, shown, at[0]);
    const notes = this.files.get(at[0])?.notes[at[1]] ?? [];
    const code = text.trimStart();
    const indent = text.slice(0, text.length - code.length);
    const share = weight > 0 && roughPercent(weight / this.whole, true);
    const isIdle = line?.count === 0 && weight === 0 && !line.isLeast;
    const element = h(
      "div",
      { class: isIdle ? "line idle" : "line", "data-heat": this.heat(weight) || null },
      h("a", { class: "no", href: this.fragmentOf(at), "data-at": String(at) }, String(at[1])),
      h("span", { class: "count" }, this.countOf(line)),
      h("span", metered(Math.min(weight / this.heaviest, 1), "share"), share),
      h(
        "code",
        {},
        indent && h("span", { class: "indent" }, indent),
        ...annotatedText(code, isInComment, line, link, this.whole),
      ),
    );
    element.style.setProperty("--indent", `${Math.min(indent.length, DEEPEST_INDENT)}ch`);
    const panels = linePanels(line, notes, link);
    if (panels.length > 0) element.append(h("div", { class: "under" }, ...panels));
    setTabStops(element, false);
    return element;
  }
}

/**
 * Only the chosen line's links are stops for the Tab key, which could otherwise never leave.
 * @param {Element | null | undefined} element
 * @param {boolean} areStops
 */
export function setTabStops(element, areStops) {
  for (const control of element?.querySelectorAll("a, button") ?? []) {
    control.setAttribute("tabindex", areStops && !control.matches(".no") ? "0" : "-1");
  }
}
