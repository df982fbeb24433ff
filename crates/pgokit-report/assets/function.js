// The view of one function.

import { flagBadge } from "./columns.js";
import { loadDetail } from "./data.js";
import { factList, figureList, h } from "./dom.js";
import { capitalised, exact, percent, points } from "./format.js";
import { compareCounts } from "./profile.js";
import { fragment } from "./route.js";
import { sectionCards } from "./sections.js";
import { shortened } from "./shorten.js";
import { profileAdvice, sourceView, textAdvice } from "./source.js";

/** @import { Fact, Listing } from "./data.js" */
/** @import { Child } from "./dom.js" */
/** @import { View } from "./main.js" */
/** @import { Profile } from "./profile.js" */

/**
 * @param {Profile} profile
 * @param {number} row
 * @returns {Promise<View>}
 */
export async function functionView(profile, row) {
  const { index } = profile;
  const detail = await loadDetail(index, row);
  const [name, group, flag] = [
    index.names[row] || "(no name)",
    profile.group(row),
    profile.flag(row),
  ];

  /** @type {[string, Child][]} */
  const facts = [["Group", h("a", { href: fragment("functions", { group }) }, group)]];
  if (flag) facts.push(["Flag", flagBadge(flag)]);
  for (const { label, values } of index.columns) {
    if (values[row] !== null) facts.push([label, exact(values[row])]);
  }
  const title = shortened(name);
  /** @type {[string, Child][]} */
  const spellings = [["Symbol", h("code", { class: "symbol" }, detail.symbol)]];
  if (title !== name) spellings.unshift(["Full name", h("code", { class: "full-name" }, name)]);
  const summary = h(
    "section",
    { class: "card" },
    figureList(ownFigures(profile, row)),
    factList([...facts, ...detail.facts]),
    factList(baselineFacts(profile, row)),
    factList(spellings),
  );
  const heading = h("h1", { class: "code" }, title);
  const rest = [summary, ...sectionCards(detail.sections)];
  if (!detail.listing) {
    return { tab: "functions", title, content: [heading, linesAdvice(profile, row), ...rest] };
  }
  const { content, onShown } = await sourceView(index, row, detail.listing);
  const lead = h("div", { class: "lead" }, heading, ...leadFigures(profile, row, detail.listing));
  return { tab: "functions", title, content: [lead, ...content, ...rest], onShown };
}

/**
 * Says why a function has no lines.
 * @param {Profile} profile
 * @param {number} row
 */
function linesAdvice({ index }, row) {
  const { counts, lines, withoutLines } = index;
  if (counts[row] === null) return null;
  if (!lines) return profileAdvice(index);
  let reason = withoutLines;
  if (counts[row] === 0) reason = `it has no ${index.unit} of its own`;
  else if (compareCounts(counts[row], lines.cutoff) <= 0) {
    reason = "only the hottest have them; raise `--source-limit`, or ask `pgokit annotate`";
  }
  return textAdvice(`This function has no source lines: ${reason}.`);
}

/**
 * @param {Profile} profile
 * @param {number} row
 * @param {Listing} listing
 */
function leadFigures(profile, row, listing) {
  const { lines } = profile.index;
  const share = percent(Number(listing.weight) / (Number(lines?.weight) || 1));
  const among = lines?.isPartial ? " on lines" : "";
  return [
    h("span", { class: "note" }, h("b", {}, share), ` of the ${lines?.unit}${among}`),
    flagBadge(profile.flag(row)),
  ];
}

/**
 * @param {Profile} profile
 * @param {number} row
 * @returns {Fact[]}
 */
function ownFigures(profile, row) {
  const { unit, counts } = profile.index;
  if (counts[row] === null) return [["Vanished", "Only the baseline has it"]];
  return [
    [capitalised(unit), exact(counts[row])],
    ["Share", percent(profile.share(row))],
    [
      "Rank",
      counts[row] === 0 ? "none" : `${exact(profile.rank(row))} of ${exact(profile.rows.length)}`,
    ],
  ];
}

/**
 * @param {Profile} profile
 * @param {number} row
 * @returns {Fact[]}
 */
function baselineFacts(profile, row) {
  const { baseline, unit } = profile.index;
  if (!baseline) return [];
  if (baseline.counts[row] === null) return [["Appeared", "The baseline lacks it"]];
  return [
    [`${capitalised(unit)} before`, exact(baseline.counts[row])],
    ["Share before", percent(profile.shareBefore(row))],
    ["Change of share", points(profile.change(row))],
  ];
}
