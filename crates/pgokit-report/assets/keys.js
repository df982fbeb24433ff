// The keyboard's shortcuts. Everything is also within reach of Tab and Enter.

/** @param {string} selector */
function elementAt(selector) {
  return /** @type {HTMLElement | null} */ (document.querySelector(selector));
}

/**
 * @param {number} step From the row that has the focus.
 * @param {HTMLElement | null} above What to go to from the first row, if not to stay there.
 */
function focusRow(step, above = null) {
  const rows = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("a.row")]);
  const next = rows.indexOf(/** @type {HTMLElement} */ (document.activeElement)) + step;
  (next < 0 ? (above ?? rows[0]) : rows[next])?.focus();
}

/**
 * @param {string} key
 * @param {HTMLElement} box
 * @returns {(() => void) | undefined}
 */
function searchAction(key, box) {
  return {
    ArrowDown: () => focusRow(1),
    Enter: () => elementAt("a.row")?.click(),
    Escape: () => box.blur(),
  }[key];
}

/**
 * @param {string} key
 * @param {HTMLElement} target
 * @param {() => void} search
 * @returns {(() => void) | undefined}
 */
function pageAction(key, target, search) {
  if (target.matches("a.row") && (key === "ArrowDown" || key === "ArrowUp")) {
    return () => focusRow(key === "ArrowDown" ? 1 : -1, elementAt("#search"));
  }
  return {
    "/": search,
    o: () => elementAt("#tab-overview:not([hidden])")?.click(),
    f: () => elementAt("#tab-functions:not([hidden])")?.click(),
    l: () => elementAt("#tab-lines:not([hidden])")?.click(),
    g: () => elementAt("#tab-flame:not([hidden])")?.click(),
    c: () => elementAt("#tab-compare:not([hidden])")?.click(),
    j: () => focusRow(1),
    k: () => focusRow(-1),
    n: () => elementAt(".pager .next")?.click(),
    p: () => elementAt(".pager .previous")?.click(),
  }[key];
}

/** @param {() => void} search Moves the focus to a search box. */
export function listenToKeys(search) {
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (!(target instanceof HTMLElement)) return;
    // Characters choose among a menu's options, and a group's name may hold any.
    if (target.matches("select")) return key === "Escape" ? target.blur() : undefined;
    const action =
      target.id === "search" ? searchAction(key, target) : pageAction(key, target, search);
    if (!action) return;
    event.preventDefault();
    action();
  });
}
