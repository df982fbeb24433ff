// The treemap of groups.

import { card, cutAtStart, h } from "./dom.js";
import { counted, percent } from "./format.js";
import { SMALL_GROUPS, SMALLEST_TILE } from "./profile.js";
import { fragment } from "./route.js";
import { shortened } from "./shorten.js";

/** @import { Profile } from "./profile.js" */
/** @typedef {{x: number, y: number, width: number, height: number}} Box */

/** What a tile shows of a name, in characters. */
const TILE_NAME = 60;
const TILE_LINES = 5;
const TILE_HUES = [215, 160, 35, 280, 350, 190, 90, 15, 250, 320];

/**
 * The squarified layout: a strip along the shorter side takes tiles while that makes them squarer.
 * @param {number[]} weights Positive, and best with the largest first.
 * @param {Box} whole
 */
function squarify(weights, whole) {
  const scale = (whole.width * whole.height) / weights.reduce((sum, weight) => sum + weight, 0);
  const areas = weights.map((weight) => weight * scale);
  /** @type {Box[]} */
  const boxes = [];
  let { x, y, width, height } = whole;
  while (boxes.length < areas.length) {
    const side = Math.min(width, height);
    /** @param {number} tiles */
    const strip = (tiles) => {
      const taken = areas.slice(boxes.length, boxes.length + tiles);
      const depth = taken.reduce((sum, area) => sum + area, 0) / side;
      const ratios = taken.map((area) => Math.max(area / depth ** 2, depth ** 2 / area));
      return { taken, depth, worst: Math.max(...ratios) };
    };
    let tiles = 1;
    while (boxes.length + tiles < areas.length && strip(tiles + 1).worst <= strip(tiles).worst)
      tiles++;
    const { taken, depth } = strip(tiles);
    const isUpright = width >= height;
    let along = 0;
    for (const area of taken) {
      const length = area / depth;
      boxes.push(
        isUpright
          ? { x, y: y + along, width: depth, height: length }
          : { x: x + along, y, width: length, height: depth },
      );
      along += length;
    }
    if (isUpright) [x, width] = [x + depth, width - depth];
    else [y, height] = [y + depth, height - depth];
  }
  return boxes;
}

/**
 * A group's hottest functions, which a tile shows if it has the room.
 * @param {Profile} profile
 * @param {string} group
 */
function hottestLines(profile, group) {
  const lines = [];
  for (const row of profile.ran) {
    if (profile.group(row) !== group) continue;
    const name = shortened(profile.index.names[row].replace(`${group}::`, ""), TILE_NAME);
    const line = h("small", {}, percent(profile.share(row)), cutAtStart(name));
    if (lines.push(line) === TILE_LINES) break;
  }
  return lines;
}

/** @param {Profile} profile One in which something ran. */
export function treemapCard(profile) {
  const { index, largeGroups: large, smallGroups: rest, total } = profile;
  const tiles = large.map(({ name, count }, nth) => ({
    name,
    count,
    href: fragment("functions", { group: name }),
    colour: `--hue:${TILE_HUES[nth % TILE_HUES.length]}`,
  }));
  if (rest.length > 0) {
    const count = rest.reduce((sum, group) => sum + group.count, 0);
    tiles.push({
      name: counted(rest.length, "small group"),
      count,
      href: fragment("functions", { group: SMALL_GROUPS }),
      colour: "--saturation:0%",
    });
  }

  // About the shape that the style sheet gives it. The tiles stretch to the true one.
  const whole = { x: 0, y: 0, width: innerWidth < 600 ? 1 : 2, height: 1 };
  const boxes = squarify(
    tiles.map(({ count }) => Math.max(count / total, SMALLEST_TILE / 3)),
    whole,
  );
  const links = tiles.map(({ name, count, href, colour }, nth) => {
    const { x, y, width, height } = boxes[nth];
    const across = `left:${(100 * x) / whole.width}%;width:${(100 * width) / whole.width}%`;
    const style = `${across};top:${100 * y}%;height:${100 * height}%;${colour}`;
    const share = percent(count / total);
    const title = `${name}: ${share}`;
    const hottest = nth < large.length ? hottestLines(profile, name) : [];
    const label = h("span", {}, h("b", {}, cutAtStart(name)), share, ...hottest);
    return h("a", { id: `tile-${nth}`, href, style, title, "aria-label": title }, label);
  });
  const note = `The ${index.unit} by crate, namespace or file. A tile leads to its functions.`;
  return card("Groups", note, h("div", { class: "treemap" }, ...links));
}
