// The view of all functions.

import {
  changeColumn,
  countColumn,
  figureColumn,
  groupColumn,
  nameColumn,
  shareColumn,
} from "./columns.js";
import { h } from "./dom.js";
import { functionList } from "./list.js";
import { refined } from "./route.js";

/** @import { View } from "./main.js" */
/** @import { Profile } from "./profile.js" */

/**
 * @param {Profile} profile
 * @returns {View}
 */
export function functionsView(profile) {
  const { index } = profile;
  const columns = [
    nameColumn(profile),
    groupColumn(profile, (group) => refined({ group })),
    shareColumn(profile),
    ...(index.baseline ? [changeColumn(profile)] : []),
    countColumn(profile),
    ...index.columns.map(({ label, values }) => figureColumn(label, values)),
  ];
  const content = [
    h("h1", {}, "Functions"),
    functionList(profile, profile.rows, columns, "-share"),
  ];
  return { tab: "functions", title: "Functions", content };
}
