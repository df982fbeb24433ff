// Builds elements. Every string goes in as a text node or as an attribute's value, never as markup.

import { exact, visible } from "./format.js";

/** @import { Fact } from "./data.js" */
/** @typedef {Node | string | null | false} Child */
/** @typedef {Record<string, string | number | null>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes Those that are null are left out.
 * @param {Child[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null) element.setAttribute(name, visible(String(value)));
  }
  for (const child of children) {
    if (child) element.append(typeof child === "string" ? visible(child) : child);
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {string} title
 * @param {string} note
 * @param {Child[]} children
 */
export function card(title, note, ...children) {
  const heading = h("h2", {}, title);
  return h(
    "section",
    { class: "card" },
    heading,
    note && h("p", { class: "note" }, note),
    ...children,
  );
}

/** @param {[label: string, value: Child][]} facts */
export function factList(facts) {
  const items = facts.map(([label, text]) => h("div", {}, h("dt", {}, label), h("dd", {}, text)));
  return facts.length > 0 && h("dl", { class: "facts" }, ...items);
}

/** @param {Fact[]} figures The headline figures of a view. */
export function figureList(figures) {
  const items = figures.map(([label, text]) => h("div", {}, h("dt", {}, label), h("dd", {}, text)));
  return h("dl", { class: "figures" }, ...items);
}

/**
 * The attributes of an element that has a bar behind its text.
 * @param {number} share How much of the width the bar takes, from 0 to 1.
 * @param {string} classes
 */
export function metered(share, classes = "") {
  return { class: `meter ${classes}`, style: `--share:${(100 * (share || 0)).toFixed(2)}%` };
}

/**
 * Text that loses its start if it does not fit, since a path or a scope ends in what matters.
 * @param {string} text
 */
export function cutAtStart(text) {
  return h("span", { class: "cut-start" }, h("bdi", { dir: "ltr" }, text));
}

/** @param {string} text It has commands and names between backticks. */
export function paragraph(text) {
  const parts = text.split("`").map((part, nth) => (nth % 2 ? h("code", {}, part) : part));
  return h("p", { class: "prose" }, ...parts);
}

/** @param {{title: string, text: string}} warning */
export function warningBox({ title, text }) {
  return h("div", { class: "warning", role: "note" }, h("b", {}, title), paragraph(text));
}

/** @param {string} text Why a view is not quite what was asked for. */
export function warningLine(text) {
  return h("p", { class: "warning", role: "alert" }, text);
}

/**
 * Fills `parent` with the first of `items`, and returns a button that adds more if there are any.
 * @template Item
 * @param {HTMLElement} parent
 * @param {Item[]} items
 * @param {number} first How many to begin with.
 * @param {(item: Item) => HTMLElement} draw
 */
export function gradually(parent, items, first, draw) {
  const step = 5 * first;
  const button = h("button", { type: "button", class: "more" });
  /** @param {number} number */
  const add = (number) => {
    const added = items
      .slice(parent.childElementCount, parent.childElementCount + number)
      .map(draw);
    parent.append(...added);
    const left = items.length - parent.childElementCount;
    button.textContent = `Show ${exact(Math.min(left, step))} more${left > step ? ` of ${exact(left)}` : ""}`;
    button.hidden = left === 0;
    return added[0];
  };
  add(first);
  button.addEventListener("click", () => {
    const next = add(step);
    next.tabIndex = -1;
    next.focus();
  });
  return !button.hidden && button;
}
