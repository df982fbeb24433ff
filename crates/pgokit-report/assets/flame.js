// The flame graph. It hangs from the top: a frame's callees are below it, the heaviest on the left.

import { loadFlame } from "./data.js";
import { h, warningLine } from "./dom.js";
import { amount, counted, percent } from "./format.js";
import { searchBox } from "./list.js";
import { searchRows } from "./query.js";
import { currentRoute, functionFragment, refined, wholeParam } from "./route.js";
import { labelLink } from "./sections.js";
import { briefName } from "./shorten.js";

/** @import { Flame, Label } from "./data.js" */
/** @import { View } from "./main.js" */

/**
 * @typedef {object} Frame
 * @property {number} id
 * @property {number} code Its label's index.
 * @property {Label} label
 * @property {Frame | undefined} parent
 * @property {Frame[]} children
 * @property {number} depth
 * @property {number} start The weight to its left.
 * @property {number} weight
 * @property {number} own
 * @property {boolean} isInlined
 */

/** A narrower frame is not drawn until a zoom widens it. In pixels. */
const NARROWEST_FRAME = 2;
const LETTER_WIDTH = 7;

/**
 * The first frame stands for the whole profile.
 * @param {Flame} flame
 */
function framesOf({ frames, labels, total }) {
  const blank = { parent: undefined, depth: 0, start: 0, own: 0, isInlined: false };
  /** @type {Frame[]} */
  const all = [{ ...blank, id: 0, code: -1, label: { text: "all" }, children: [], weight: total }];
  for (const [above, code, weight, own, isInlined] of frames) {
    const parent = all[(above ?? -1) + 1];
    const before = parent.children.at(-1);
    const [id, depth] = [all.length, parent.depth + 1];
    const start = before ? before.start + before.weight : parent.start;
    all.push({
      id,
      code,
      label: labels[code],
      parent,
      children: [],
      depth,
      start,
      weight,
      own,
      isInlined,
    });
    parent.children.push(all[id]);
  }
  return all;
}

/**
 * A function has the same warm colour wherever it is.
 * @param {string} name
 */
function hueOf(name) {
  let hash = 0;
  for (let at = 0; at < name.length; at++) hash = (31 * hash + name.charCodeAt(at)) % 1009;
  return 8 + (hash % 40);
}

class FlameGraph {
  /** @param {Flame} flame */
  constructor(flame) {
    this.flame = flame;
    this.frames = framesOf(flame);
    this.zoomed = this.frames[0];
    /** The one frame that is a stop for the Tab key. */
    this.current = this.zoomed;
    /** @type {Map<Frame, HTMLElement>} From left to right at each depth. */
    this.drawn = new Map();
    /** @type {Set<number> | undefined} The labels that the search finds. */
    this.matches = undefined;
    this.element = h("div", { class: "flame", role: "group", "aria-label": "Frames" });
    this.readout = h("p", { class: "flame-readout" });
    this.status = h("p", { class: "status", role: "status" });
    this.reset = h("button", { type: "button" }, "Zoom out");
  }

  draw() {
    const { zoomed, element } = this;
    const width = element.clientWidth || innerWidth;
    const hasFocus = element.contains(document.activeElement);
    const shown = [zoomed];
    for (const { children } of shown) {
      for (const child of children) {
        if ((width * child.weight) / zoomed.weight >= NARROWEST_FRAME) shown.push(child);
      }
    }
    const above = [];
    for (let frame = zoomed.parent; frame; frame = frame.parent) above.push(frame);
    const all = [...above.reverse(), ...shown];
    this.drawn = new Map(all.map((frame) => [frame, this.frameLink(frame, width)]));
    element.replaceChildren();
    for (const link of this.drawn.values()) element.append(link);
    element.style.setProperty("--depth", String(all[all.length - 1].depth + 1));
    element.classList.toggle("searched", this.matches !== undefined);
    this.reset.hidden = zoomed.id === 0;
    this.point(this.drawn.has(this.current) ? this.current : zoomed, hasFocus);
  }

  /**
   * @param {Frame} frame
   * @param {number} width Of the graph, in pixels.
   */
  frameLink(frame, width) {
    const { zoomed } = this;
    const isAbove = frame.depth < zoomed.depth;
    const left = isAbove ? 0 : (frame.start - zoomed.start) / zoomed.weight;
    const size = isAbove ? 1 : Math.min(frame.weight / zoomed.weight, 1 - left);
    const { text } = frame.label;
    const letters = Math.floor((size * width) / LETTER_WIDTH);
    const kinds = {
      above: isAbove || frame.id === 0,
      inlined: frame.isInlined,
      match: this.matches?.has(frame.code),
    };
    const description = `${text}: ${percent(frame.weight / this.flame.total)}`;
    const attributes = {
      id: `frame-${frame.id}`,
      class: Object.entries(kinds)
        .flatMap(([kind, is]) => (is ? [kind] : []))
        .join(" "),
      href: refined({ zoom: frame.id || null }),
      style: `left:${100 * left}%;width:${100 * size}%;--depth:${frame.depth};--hue:${hueOf(text)}`,
      tabindex: -1,
      title: description,
      "aria-label": description,
    };
    return h("a", attributes, letters >= 4 && briefName(text, letters));
  }

  /**
   * @param {Frame} frame One that is drawn.
   * @param {boolean} isFocused
   */
  point(frame, isFocused) {
    this.drawn.get(this.current)?.setAttribute("tabindex", "-1");
    this.current = frame;
    this.drawn.get(frame)?.setAttribute("tabindex", "0");
    if (isFocused) this.drawn.get(frame)?.focus();
    this.describe(frame);
  }

  /** @param {Frame} frame */
  describe({ label, weight, own, isInlined }) {
    const { total, unit } = this.flame;
    const figures = `${amount(weight, unit)}${own > 0 ? `, ${percent(own / total)} in itself` : ""}`;
    this.readout.replaceChildren(
      h("b", {}, percent(weight / total)),
      labelLink(label, "code", 110),
      h("span", { class: "note" }, isInlined && "inlined, ", figures),
    );
  }

  /** @param {Frame} frame */
  zoom(frame) {
    if (frame !== this.zoomed) history.pushState(null, "", refined({ zoom: frame.id || null }));
    [this.zoomed, this.current] = [frame, frame];
    this.draw();
  }

  search() {
    const { labels, total, unit } = this.flame;
    const words = currentRoute().params.get("q")?.trim() ?? "";
    const matches = new Set(
      searchRows(
        [...labels.keys()],
        labels.map(({ text }) => text),
        words,
      ),
    );
    this.matches = words ? matches : undefined;
    // A match below another adds no weight.
    const isCovered = [false];
    const found = this.frames.slice(1).filter(({ id, code, parent }) => {
      const isBelow = isCovered[parent?.id ?? 0];
      isCovered[id] = isBelow || matches.has(code);
      return isCovered[id] && !isBelow;
    });
    const share = percent(found.reduce((sum, { weight }) => sum + weight, 0) / total);
    const link = h(
      "a",
      { class: "row", href: refined({ zoom: found[0]?.id }) },
      "Zoom to the largest",
    );
    const summary = `${counted(matches.size, "function")}, with ${share} of the ${unit} in or below. `;
    this.status.replaceChildren(...(found.length > 0 ? [summary, link] : ["No frame matches."]));
    this.status.hidden = !words;
  }

  /**
   * @param {string} key
   * @returns {(() => void) | undefined}
   */
  keyAction(key) {
    const { current } = this;
    const moveTo = (/** @type {Frame | undefined} */ frame) => () => {
      if (frame && this.drawn.has(frame)) this.point(frame, true);
    };
    const level = [...this.drawn.keys()].filter(({ depth }) => depth === current.depth);
    const { link, line } = current.label;
    return {
      ArrowUp: moveTo(current.parent),
      ArrowDown: moveTo(current.children.find((child) => this.drawn.has(child))),
      ArrowLeft: moveTo(level[level.indexOf(current) - 1]),
      ArrowRight: moveTo(level[level.indexOf(current) + 1]),
      Escape: () => this.zoom(this.frames[0]),
      s() {
        if (link !== undefined) location.hash = functionFragment(link, line);
      },
    }[key];
  }

  listen() {
    const { element, frames } = this;
    /** @param {Event} event */
    const frameOf = ({ target }) =>
      target instanceof HTMLAnchorElement ? frames[Number(target.id.slice("frame-".length))] : null;
    element.addEventListener("click", (event) => {
      const frame = frameOf(event);
      if (!frame || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.zoom(frame);
    });
    element.addEventListener("mouseover", (event) => this.describe(frameOf(event) ?? this.current));
    element.addEventListener("mouseleave", () => this.describe(this.current));
    element.addEventListener("focusin", (event) =>
      this.point(frameOf(event) ?? this.current, false),
    );
    element.addEventListener("keydown", (event) => {
      const action = !(event.ctrlKey || event.metaKey || event.altKey) && this.keyAction(event.key);
      if (!action) return;
      event.preventDefault();
      action();
    });
    this.reset.addEventListener("click", () => {
      this.zoom(frames[0]);
      this.point(frames[0], true);
    });
    let drawnWidth = element.clientWidth;
    const observer = new ResizeObserver(() => {
      if (element.clientWidth === drawnWidth || !element.isConnected) return;
      drawnWidth = element.clientWidth;
      requestAnimationFrame(() => this.draw());
    });
    observer.observe(element);
  }
}

/** @returns {Promise<View>} */
export async function flameView() {
  const flame = await loadFlame();
  const graph = new FlameGraph(flame);
  const { params } = currentRoute();
  const zoomed = graph.frames[wholeParam(params, "zoom") ?? -1];
  if (zoomed) [graph.zoomed, graph.current] = [zoomed, zoomed];
  const update = () => {
    graph.search();
    graph.draw();
  };
  update();
  const origin = flame.isEstimate
    ? "This profile has no stacks. Each function is shared among its callers in proportion to their calls, and recursion is folded."
    : "These are the stacks that were recorded.";
  const note = `${origin} Width is ${flame.unit}, and paler frames were inlined.${flame.isPruned ? " The lightest frames are left out." : ""}`;
  const search = searchBox(update, "Search frames", "Search frames");
  const content = [
    params.has("zoom") &&
      !zoomed &&
      warningLine(`This report has no frame “${params.get("zoom")}”.`),
    h("h1", {}, "Flame graph ", flame.isEstimate && h("span", { class: "flag" }, "estimate")),
    h(
      "section",
      { class: "card" },
      h("p", { class: "note" }, note),
      h("div", { class: "controls", role: "search" }, search, graph.reset),
      graph.status,
      graph.readout,
      graph.element,
    ),
  ];
  return { tab: "flame", title: "Flame graph", content, onShown: () => graph.listen() };
}
