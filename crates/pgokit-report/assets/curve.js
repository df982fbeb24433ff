// The curve of how few functions hold most of the counts.

import { card, h, svg } from "./dom.js";
import { counted, exact } from "./format.js";

/** @import { Profile } from "./profile.js" */

const CALLOUT_PERCENTS = [50, 90, 99];

/** @param {Profile} profile One in which something ran. */
export function curveCard({ index, ran }) {
  // Whole numbers, so that exactly 90% counts as 90%.
  const total = BigInt(index.total);
  let sum = 0n;
  const sums = ran.map((row) => {
    sum += BigInt(index.counts[row] ?? 0);
    return sum;
  });
  const span = Math.log(Math.max(ran.length, 2));
  /** @param {number} functions */
  const x = (functions) => (100 * Math.log(functions)) / span;
  /** @param {number} functions */
  const y = (functions) => 100 - (100 * Number(sums[functions - 1])) / Number(total);

  let line = "";
  for (let functions = 1; functions <= ran.length; functions = Math.ceil(functions * 1.02)) {
    line += `${x(functions)},${y(functions)} `;
  }
  line += "100,0";
  const drawing = svg(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    svg("path", { class: "rule", d: "M0,0H100M0,25H100M0,50H100M0,75H100M0,100H100" }),
    svg("polygon", { points: `0,100 ${line} 100,100` }),
    svg("polyline", { points: line }),
  );
  const plot = h("div", { class: "plot", "aria-hidden": "true" }, drawing);
  for (const share of [0, 50, 100]) {
    plot.append(h("span", { class: "y", style: `bottom:${share}%` }, `${share}%`));
  }
  for (let functions = 1; functions <= ran.length; functions *= 10) {
    const label = functions < 1000 ? exact(functions) : `${exact(functions / 1000)}k`;
    plot.append(h("span", { class: "x", style: `left:${x(functions)}%` }, label));
  }

  const callouts = CALLOUT_PERCENTS.map((share) => {
    const functions = 1 + sums.findIndex((held) => 100n * held >= BigInt(share) * total);
    plot.append(h("i", { style: `left:${x(functions)}%;top:${y(functions)}%` }));
    const verb = functions === 1 ? "holds" : "hold";
    return h("li", {}, h("b", {}, counted(functions, "function")), ` ${verb} ${share}%`);
  });
  const note = `The share of the ${index.unit} that the hottest functions hold, by their number.`;
  return card("Concentration", note, plot, h("ul", { class: "callouts" }, ...callouts));
}
