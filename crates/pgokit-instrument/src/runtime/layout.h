// A live profile: the part of a profile file in which running processes count.
//
//   control | outline | value cells | slot | slot | ...
//
// The outline is an ordinary raw profile with no counts and no value data. A slot is a copy of the
// counters, which one process at a time maps over its own. All processes share the value cells.
// `docs/runtime.md` describes the format, and `pgokit-profdata` reads it too.

#pragma once

#include <stdint.h>

typedef uint64_t u64;

#define LIVE_MAGIC "pgoklive"

enum {
  LIVE_VERSION = 1,
  // A live profile starts at a multiple of this in its file. No system has larger pages.
  LIVE_ALIGNMENT = 1 << 16,
  OUTLINE_AT = 1 << 13,
  MAX_SLOTS = 1024,
  // The values that every site has room for.
  WAYS = 24,
  // The cells of a table, which a site gets when it has seen more values than that.
  TABLE_CELLS = 256,
};

// Where things are in an outline, in bytes.
struct shape {
  u64 size;
  u64 records_at, records, record_size;
  // The place of a record's 16-bit numbers of value sites, and how many of those it has.
  u64 site_counts_at, kinds;
  u64 counters_at, counters_size;
};

struct control {
  char magic[8];
  u64 version;
  u64 size;
  // Zero until the outline is complete.
  u64 is_ready;
  // The size that the file had before this profile was appended to it.
  u64 previous_end;
  u64 cells_at, sites, tables;
  u64 slots_at, slots, slot_size;
  // Processes share a live profile if they have the same code, and the same host's memory.
  u64 signature, host;
  struct shape shape;
  // For each slot, the process that counts in it, with its namespace, or one of the values below.
  int32_t owners[MAX_SLOTS];
};

enum { NEVER_USED = 0, RELEASED = -1, COMMON = -2 };

// The cells, in order:
//
//   1                      whose count is the number of tables in use
//   sites                  the first value of each site, kept together since most sites have one
//   sites * WAYS           a site's other values, and last a cell whose key is its table, plus 1
//   tables * TABLE_CELLS
struct cell {
  // The value plus 1, or 0 in a free cell. A function or a vtable is the hash of its name.
  u64 key;
  u64 count;
};
