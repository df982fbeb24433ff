// The strip beside a listing that shows where its hot lines are.

import { h } from "./dom.js";

/** @import { ListingRows, Row } from "./listing.js" */

const MARKS = 200;

/**
 * It is for the pointer alone. The keyboard has the list of the hottest lines.
 * @param {ListingRows} listing
 * @param {HTMLElement} pane
 * @param {(row: Row) => void} choose
 */
export function minimap(listing, pane, choose) {
  const [marks, window] = [h("div", {}), h("div", { class: "window" })];
  const map = h("div", { class: "minimap", "aria-hidden": "true" }, marks, window);
  /** @type {Row[]} The heaviest row at each mark. */
  let marked = [];
  let drawnHeight = 0;

  const follow = () => {
    const { scrollTop, scrollHeight, clientHeight } = pane;
    window.style.translate = `0 ${(clientHeight * scrollTop) / scrollHeight}px`;
  };
  // A block's height is a guess until it has been shown.
  const draw = () => {
    const height = pane.scrollHeight;
    if (Math.abs(height - drawnHeight) <= height / MARKS) return;
    [drawnHeight, marked] = [height, []];
    for (const { element, rows } of listing.blocks) {
      const [top, step] = [element.offsetTop, element.offsetHeight / rows.length];
      rows.forEach((row, nth) => {
        const mark = Math.floor((MARKS * (top + nth * step)) / height);
        if (row.own > (marked[mark]?.own ?? 0)) marked[mark] = row;
      });
    }
    const drawn = marked.map((row, mark) =>
      h("i", { "data-heat": listing.heat(row.own), style: `top:${(100 * mark) / MARKS}%` }),
    );
    marks.replaceChildren(...drawn.flat());
    window.style.height = `${(100 * pane.clientHeight) / height}%`;
    map.classList.toggle("unneeded", height <= pane.clientHeight);
    follow();
  };
  new ResizeObserver(() => requestAnimationFrame(draw)).observe(listing.element);
  pane.addEventListener("scroll", follow, { passive: true });
  map.addEventListener("click", ({ clientY }) => {
    const { top, height } = map.getBoundingClientRect();
    const place = (clientY - top) / height;
    const mark = Math.floor(place * MARKS);
    const near = marked.slice(Math.max(mark - 1, 0), mark + 2).flat();
    const [row] = near.sort((a, b) => b.own - a.own);
    if (row) choose(row);
    else pane.scrollTop = place * pane.scrollHeight - pane.clientHeight / 2;
  });
  return map;
}
