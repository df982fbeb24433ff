// The data that `src/page.rs` writes, and how to unpack it. A function is known by its row: its
// place in each of the index's arrays.

/** @typedef {number | string} Count A string of digits where a number would round it. */
/** @typedef {[label: string, text: string]} Fact */
/** @typedef {{names: string[], of: number[]}} Coded For each row, an index in `names`. */

/**
 * @typedef {object} Index
 * @property {string} title
 * @property {string} kind
 * @property {string} unit What the counts count, in the plural.
 * @property {Fact[]} facts
 * @property {{title: string, text: string}[]} warnings
 * @property {Count} total
 * @property {number} chunk How many functions a block of details holds.
 * @property {string[]} names
 * @property {(Count | null)[]} counts Null for a function that only the baseline has.
 * @property {Coded} groups
 * @property {Coded} flags The empty string stands for no flag.
 * @property {{label: string, values: (Count | null)[]}[]} columns
 * @property {HeatRange[]} heat
 * @property {Baseline | null} baseline
 * @property {NamedView[]} views
 */

/**
 * @typedef {object} NamedView
 * @property {string} key Its name in a URL.
 * @property {string} tab
 * @property {string} heading
 * @property {Fact[]} figures
 * @property {Fact[]} facts
 * @property {string[]} paragraphs
 * @property {Section[]} sections
 */

/**
 * @typedef {object} HeatRange
 * @property {string} label
 * @property {string} start In hexadecimal, with `0x`.
 * @property {number} cellBytes
 * @property {Count[]} counts
 * @property {(number | null)[]} functions The row of the hottest function in each cell.
 */

/**
 * @typedef {object} Baseline
 * @property {string} title
 * @property {Count} total
 * @property {number} overlap From 0 to 1.
 * @property {Fact[]} facts
 * @property {(Count | null)[]} counts Null for a function that the baseline lacks.
 */

/** @typedef {{text: string, link?: number}} Label `link` is a row. */
/** @typedef {{label: Label, count: Count | null, missing?: boolean}} Bar A null count is unknown. */
/** @typedef {"text" | "code" | "number" | "heat" | "share"} Style */
/** @typedef {{text: string, value: number}} Figure */
/** @typedef {Count | Label | Figure | null} Cell */
/** @typedef {{type: "counters", values: Count[]}} Counters */
/** @typedef {{type: "bars", rows: Bar[]}} Bars */
/** @typedef {{type: "table", columns: [string, Style][], rows: Cell[][]}} Table */
/** @typedef {{type: "text", facts: Fact[], paragraphs: string[]}} Prose */
/** @typedef {{type: "group", size: number}} Group The next `size` sections are its parts. */
/** @typedef {{title: string, note: string} & (Counters | Bars | Table | Prose | Group)} Section */
/** @typedef {{symbol: string, facts: Fact[], sections: Section[]}} Detail */

const detailBlocks = document.querySelectorAll("script.details");

/** @type {Promise<string[]> | undefined} */
let allSymbols;
/** @type {string[] | undefined} What `loadSymbols` gave, once it has. */
export let loadedSymbols;

/** @param {Element | null} block Base64 of deflated JSON. */
function unpack(block) {
  const binary = atob(block?.textContent ?? "");
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  const inflater = new DecompressionStream("deflate");
  return new Response(new Response(bytes).body?.pipeThrough(inflater)).json();
}

/** @returns {Promise<Index>} */
export function loadIndex() {
  return unpack(document.querySelector("script.index"));
}

/**
 * @param {Index} index
 * @param {number} row
 * @returns {Promise<Detail>}
 */
export async function loadDetail(index, row) {
  return (await unpack(detailBlocks[Math.floor(row / index.chunk)]))[row % index.chunk];
}

/** Every row's symbol. This unpacks the whole report, so it waits until a search needs it. */
export function loadSymbols() {
  allSymbols ??= (async () => {
    const symbols = [];
    for (const block of detailBlocks) {
      /** @type {Detail[]} */
      const details = await unpack(block);
      for (const detail of details) symbols.push(detail.symbol);
      await yieldToInput();
    }
    loadedSymbols = symbols;
    return symbols;
  })();
  return allSymbols;
}

/** A timer would do, but browsers delay those that follow one another. */
function yieldToInput() {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = resolve;
    port2.postMessage(null);
  });
}
