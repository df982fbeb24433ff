// What a listing shows beside and under a line: branches, calls, receiver types and notes.

import { gradually, h, metered } from "./dom.js";
import { exact, NONE, percent, roughPercent, visible } from "./format.js";
import { labelLink } from "./sections.js";
import { briefName, ownName } from "./shorten.js";
import { highlighted } from "./syntax.js";

/** @import { Arm, At, Bar, Call, Line } from "./data.js" */
/** @import { Child } from "./dom.js" */
/** @typedef {(at: At, text?: string) => HTMLElement} LineLink Leads to a line of the listing. */
/** @typedef {{label: Child, count: Bar["count"], missing?: boolean}} Part */

/** More than this many hints of one kind wait behind a button. */
const FIRST_HINTS = 3;
const FIRST_PARTS = 4;
/** What a hint shows of a name, in characters. */
const HINT_NAME = 48;

/**
 * Shares of one whole, in a narrow list.
 * @param {Part[]} parts
 * @param {number} first How many to begin with.
 */
export function shareList(parts, first) {
  const total = parts.reduce((sum, { count }) => sum + Number(count), 0) || 1;
  /** @param {Part} part */
  const draw = ({ label, count, missing }) => {
    const share = Number(count) / total;
    return h(
      "li",
      { class: missing ? "missing" : null },
      h("span", metered(share, "number"), count === null ? NONE : roughPercent(share)),
      h("span", { class: "label" }, label),
      h("span", { class: "number note" }, count === null ? "unknown" : exact(count)),
    );
  };
  const recorded = h("ul", {});
  const more = gradually(
    recorded,
    parts.filter(({ missing }) => !missing),
    first,
    draw,
  );
  const lost = h("ul", {}, ...parts.filter(({ missing }) => missing).map(draw));
  return h("div", { class: "shares" }, recorded, more, lost);
}

/**
 * @param {Bar[]} bars
 * @param {string | null} classes Of the links.
 * @param {number} limit What to show of a name, in characters.
 * @returns {Part[]}
 */
export function namedParts(bars, classes = null, limit = HINT_NAME) {
  return bars.map((bar) => ({ ...bar, label: labelLink(bar.label, classes, limit) }));
}

/**
 * A line's text, in which the name of a function that it calls is a link, and then its hints.
 * @param {string} text
 * @param {boolean} isInComment
 * @param {Line | undefined} line
 * @param {LineLink} lineLink
 * @param {number} whole The function's weight.
 */
export function annotatedText(text, isInComment, line, lineLink, whole) {
  if (!line) return highlighted(text, isInComment);
  const direct = (line.calls ?? []).filter((call) => !call.isIndirect).flatMap((it) => it.targets);
  const callees = direct.filter(({ label }) => label.link !== undefined);
  const code = highlighted(text, isInComment, (word) => {
    const nth = callees.findIndex(({ label }) => ownName(label.text) === word);
    return nth >= 0 && callLink(callees.splice(nth, 1)[0], word);
  });
  const [weight, into] = line.inlined ?? [];
  const inlined = `inlined code, ${roughPercent(Number(weight) / whole)}`;
  // One condition may have become several choices, which say the same.
  const distinct = new Map((line.branches ?? []).map((arms) => [String(arms), arms]));
  const branches = [...distinct.values()].filter((arms) => arms.length === 2);
  const others = callees.filter(({ count }) => count !== 0);
  const hints = [
    ...someOf(branches, (arms) => branchHint(arms, lineLink)),
    ...someOf(others, (callee) => h("span", { class: "hint" }, "calls ", callLink(callee))),
    weight !== undefined && h("span", { class: "hint" }, into ? lineLink(into, inlined) : inlined),
  ];
  return [...code, ...hints];
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} draw
 */
function someOf(items, draw) {
  if (items.length <= FIRST_HINTS + 1) return items.map(draw);
  const hints = h("span", {});
  return [hints, gradually(hints, items, FIRST_HINTS, draw)];
}

/**
 * @param {Bar} callee
 * @param {string} [word] Its name as the source has it.
 */
function callLink({ label, count }, word = briefName(label.text, HINT_NAME)) {
  const link = labelLink({ ...label, text: word }, "callee");
  link.title = visible(`${label.text}: ${exact(count)}`);
  return link;
}

/**
 * A compiler may invert a condition, so an arm goes by the line that it leads to, if that tells it
 * from the other.
 * @param {Arm[]} arms
 * @param {LineLink} lineLink
 */
function branchHint(arms, lineLink) {
  const total = Number(arms[0][1]) + Number(arms[1][1]);
  const isByLine = String(arms[0][2]) !== String(arms[1][2]);
  const taken = arms.filter(([, count]) => count !== 0).sort((a, b) => Number(b[1]) - Number(a[1]));
  const texts = taken.map(([when, count, to]) => {
    const way = isByLine ? ["→ ", to ? lineLink(to) : "elsewhere"] : [when];
    const title = `${exact(count)} of ${exact(total)}, ${percent(Number(count) / total)}`;
    const share = h("b", {}, roughPercent(Number(count) / total));
    return h("span", { class: "arm", title }, share, " ", ...way);
  });
  const bar = h("i", metered(Number(taken[0][1]) / total, "split"));
  return h("span", { class: "hint branch" }, bar, ...texts);
}

/**
 * What takes rows of its own under a line.
 * @param {Line | undefined} line
 * @param {[kind: string, text: string][]} notes
 * @param {LineLink} lineLink
 */
export function linePanels(line, notes, lineLink) {
  const switches = (line?.branches ?? []).filter((arms) => arms.length > 2);
  const indirect = (line?.calls ?? []).filter(({ isIndirect }) => isIndirect);
  return [
    ...switches.map((arms) => switchPanel(arms, lineLink)),
    ...indirect.flatMap(callPanels),
    ...someOf(notes, ([kind, text]) => h("p", { class: "remark" }, h("b", {}, kind), " ", text)),
  ];
}

/**
 * @param {string} title
 * @param {Part[]} parts
 */
function panel(title, parts) {
  return h("div", { class: "panel" }, h("h4", {}, title), shareList(parts, FIRST_PARTS));
}

/**
 * @param {Arm[]} arms
 * @param {LineLink} lineLink
 */
function switchPanel(arms, lineLink) {
  const taken = arms.filter(([, count]) => count !== 0).sort((a, b) => Number(b[1]) - Number(a[1]));
  const parts = taken.map(([when, count, to]) => ({
    label: h("span", {}, when, " → ", to ? lineLink(to) : "elsewhere"),
    count,
  }));
  return panel(`Ways taken, ${exact(taken.length)} of ${exact(arms.length)}`, parts);
}

/** @param {Call} call */
function callPanels({ targets, receivers }) {
  return [
    panel("Call targets", namedParts(targets)),
    receivers !== undefined && panel("Receiver types", namedParts(receivers)),
  ];
}
