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
 * @property {Lines | null} lines
 * @property {string} withoutLines Why a function that ran has none, as the end of a sentence.
 * @property {string[]} files The paths of the source files.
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

/** @typedef {[file: number, line: number]} At */
/** @typedef {{text: string, link?: number, line?: At}} Label `link` is a row. */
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
/** @typedef {{symbol: string, facts: Fact[], sections: Section[], listing?: Listing}} Detail */

/**
 * A line has a count, which says how often it ran, and a weight, which adds up to its function's.
 * @typedef {object} Lines
 * @property {string} unit What the weights are, in the plural.
 * @property {Count} weight
 * @property {boolean} isPartial Whether functions that ran are missing from `weight`.
 * @property {Count | null} cutoff The count of the coldest listing, if their limit was reached.
 * @property {boolean} hasText
 * @property {HotLine[]} hottest
 */

/**
 * @typedef {object} HotLine
 * @property {At} at
 * @property {Count} count
 * @property {boolean} [isLeast] Whether it may have run more often.
 * @property {Count} weight
 * @property {number} row The function in which it is heaviest.
 * @property {number} functions How many have it.
 * @property {string} text
 */

/**
 * @typedef {object} Listing
 * @property {"exact" | "estimated" | "samples"} accuracy
 * @property {string | null} doubt Why the counts are estimates, as a clause.
 * @property {Count} weight
 * @property {Excerpt[]} excerpts The first has the function's start.
 * @property {number} leftOut How many more excerpts there would be.
 * @property {Bar[]} callers
 * @property {Bar[]} callees
 */

/**
 * @typedef {object} Excerpt
 * @property {number} file
 * @property {number} first
 * @property {number} last
 * @property {boolean} isInlined
 * @property {Label | null} name The function that was inlined.
 * @property {At | null} through Where it was inlined.
 * @property {Line[]} lines Those that have code.
 */

/**
 * @typedef {object} Line
 * @property {number} line
 * @property {Count} count
 * @property {boolean} [isLeast] Whether it may have run more often, in a copy that has no code for it.
 * @property {Count} weight
 * @property {[weight: Count, heaviest: At | null]} [inlined] The code that was inlined here.
 * @property {Arm[][]} [branches]
 * @property {Call[]} [calls]
 */

/** @typedef {[when: string, count: Count, to: At | null]} Arm `when` may be empty. */
/** @typedef {{isIndirect: boolean, targets: Bar[], receivers?: Bar[]}} Call */

/**
 * @typedef {object} SourceFile
 * @property {string | null} problem The end of a sentence that starts with its name.
 * @property {Record<number, string>} text By line number.
 * @property {Record<number, [kind: string, text: string][]>} notes
 */

/**
 * @typedef {object} Flame
 * @property {string} unit
 * @property {boolean} isEstimate
 * @property {number} total
 * @property {boolean} isPruned
 * @property {Label[]} labels
 * @property {FlameFrame[]} frames Each after its parent and its heavier siblings.
 */

/** @typedef {[parent: number | null, label: number, weight: number, own: number, isInlined: boolean]} FlameFrame */

const detailBlocks = document.querySelectorAll("script.details");
const fileBlocks = document.querySelectorAll("script.file");
export const flameBlock = document.querySelector("script.flame");

/** @type {Promise<SourceFile>[]} */
const loadedFiles = [];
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
export async function loadIndex() {
  const blocks = [
    document.querySelector("script.index"),
    ...document.querySelectorAll("script.names"),
  ];
  const [index, ...names] = await Promise.all(blocks.map(unpack));
  return { ...index, names: [].concat(...names) };
}

/** @param {number} number */
export function loadFile(number) {
  loadedFiles[number] ??= unpack(fileBlocks[number]);
  return loadedFiles[number];
}

/** @returns {Promise<Flame>} */
export function loadFlame() {
  return unpack(flameBlock);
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
