// Counting the values of a site, in cells that threads and processes share with no lock.
//
// A site has WAYS cells of its own, so no other site can take its room. When those are full it
// gets a table, if one is left. When a value finds no free cell, it takes over the one with the
// lowest count, and keeps that count (Space-Saving, by Metwally, Agrawal and El Abbadi). So the
// site's total stays exact, and a value that has over 1/WAYS of it is never missing.

#pragma once

#include "system.h"

struct cells {
  struct cell *at;
  u64 sites, tables;
};

// Sizes have fewer buckets than a site has cells, so only call targets and vtables need tables.
static u64 tables_for(u64 target_sites) {
  u64 enough = 256 + target_sites / 32;
  return target_sites < enough ? target_sites : enough;
}

static size_t cells_size(const struct cells *cells) {
  u64 count = 1 + cells->sites * (1 + WAYS) + cells->tables * TABLE_CELLS;
  return whole_pages(count * sizeof(struct cell));
}

static inline struct cell *own_cell(const struct cells *cells, u64 site, u64 way) {
  return &cells->at[way == 0 ? 1 + site : 1 + cells->sites + site * WAYS + way - 1];
}

static struct cell *table_of(const struct cells *cells, u64 site) {
  u64 number = LOAD(&own_cell(cells, site, WAYS)->key);
  if (number == 0 || number > cells->tables)
    return NULL;
  return &cells->at[1 + cells->sites * (1 + WAYS) + (number - 1) * TABLE_CELLS];
}

// The cell of a site at `index`, or null past the last one that can be in use.
static struct cell *nth_cell(const struct cells *cells, u64 site, u64 index) {
  if (index < WAYS)
    return LOAD(&own_cell(cells, site, index)->key) ? own_cell(cells, site, index) : NULL;
  struct cell *table = table_of(cells, site);
  return table && index < WAYS + TABLE_CELLS ? &table[index - WAYS] : NULL;
}

// Whether `cell` holds `key`, which it does from now on if it was free.
static inline bool takes(struct cell *cell, u64 key) {
  u64 found = LOAD(&cell->key);
  return found == key || (found == 0 && (SWAP(&cell->key, &found, key) || found == key));
}

static inline struct cell *rarer(struct cell *one, struct cell *other) {
  return LOAD(&other->count) < LOAD(&one->count) ? other : one;
}

static struct cell *cell_beyond_own(const struct cells *cells, u64 site, u64 key) {
  struct cell *table = table_of(cells, site), *rarest;
  if (!table && LOAD(&cells->at[0].count) < cells->tables) {
    u64 none = 0, number = ADD(&cells->at[0].count, 1) + 1;
    SWAP(&own_cell(cells, site, WAYS)->key, &none, number);
    table = table_of(cells, site);
  }
  if (table) {
    u64 start = key * 0x9e3779b97f4a7c15U >> 56;
    for (u64 way = 0; way < WAYS; way++)
      if (takes(&table[(start + way) % TABLE_CELLS], key))
        return &table[(start + way) % TABLE_CELLS];
    rarest = &table[start];
    for (u64 way = 1; way < WAYS; way++)
      rarest = rarer(rarest, &table[(start + way) % TABLE_CELLS]);
  } else {
    rarest = own_cell(cells, site, 0);
    for (u64 way = 1; way < WAYS; way++)
      rarest = rarer(rarest, own_cell(cells, site, way));
  }
  STORE(&rarest->key, key);
  return rarest;
}

static struct cell *cell_for(const struct cells *cells, u64 site, u64 key) {
  if (takes(own_cell(cells, site, 0), key))
    return own_cell(cells, site, 0);
  struct cell *others = own_cell(cells, site, 1);
  for (u64 way = 0; way < WAYS - 1; way++)
    if (takes(&others[way], key))
      return &others[way];
  return cell_beyond_own(cells, site, key);
}

// Lowers a count by at most `most`, and returns by how much. It never falls below zero, although
// the threads of a process race for its own tally.
static u64 take_from(struct cell *cell, u64 most) {
  u64 count = LOAD(&cell->count), taken;
  do
    taken = count < most ? count : most;
  while (!SWAP(&cell->count, &count, count - taken));
  return taken;
}

// The size that stands for `size` in a profile: itself up to 8 or if it is a power of two, 513 from
// there on, and else the power of two below it, plus 1.
static inline u64 size_bucket(u64 size) {
  if (size <= 8)
    return size;
  if (size > 512)
    return 513;
  u64 power = (u64)1 << (63 - __builtin_clzll(size));
  return size == power ? size : power + 1;
}
