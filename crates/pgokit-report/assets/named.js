// The views that a report brings along, such as the account of an optimised build.

import { factList, figureList, h, paragraph, warningBox } from "./dom.js";
import { sectionCards } from "./sections.js";

/** @import { Index, NamedView } from "./data.js" */
/** @import { View } from "./main.js" */

/**
 * @param {Index} index
 * @param {NamedView} view
 * @returns {View}
 */
export function namedView(index, view) {
  const summary = [
    view.figures.length > 0 && figureList(view.figures),
    ...view.paragraphs.map(paragraph),
    factList(view.facts),
  ];
  const content = [
    ...(view === index.views[0] ? index.warnings.map(warningBox) : []),
    h("h1", {}, view.heading),
    summary.some(Boolean) && h("section", { class: "card" }, ...summary),
    ...sectionCards(view.sections),
  ];
  return { tab: view.key, title: view.tab, content };
}
