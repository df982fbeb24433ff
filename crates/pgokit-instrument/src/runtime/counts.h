// This process's counts, and moving them between its own memory and a file.
//
// While the process is *attached*, its counters are a slot of a file and its cells are the file's.
// Both then hold the counts of other processes too. `baseline` and `mine` tell its own apart:
//
//              counters - baseline, and `mine`     counters, and the cells
//   attached   what it has counted since a write   that and more
//   detached   what it has yet to write            all that it has counted
//
// An attached process remembers the rest in `written`, since LLVM's functions still report it.

#pragma once

#include "ordinary.h"

char *__llvm_profile_begin_counters(void);
char *__llvm_profile_end_counters(void);

// A mapping covers whole pages, so nothing else may share one with the counters. This object is
// the first in the link. Its empty part aligns their start, and the section after them their end.
#if defined(__x86_64__) || defined(__i386__)
#define PAGE "4096"
#else
#define PAGE "65536"
#endif
__asm__(".pushsection __llvm_prf_cnts, \"aw\", %progbits\n"
        ".balign " PAGE "\n"
        "pgokit_before_counters:\n"
        ".section __llvm_prf_cnts_end, \"aw\", %progbits\n"
        ".balign " PAGE "\n"
        "pgokit_after_counters: .dc.a pgokit_before_counters\n"
        ".popsection");
extern const char pgokit_after_counters[] __attribute__((visibility("hidden")));

static struct {
  u64 *counters, *baseline;
  // The number of counters, and the bytes of their pages.
  size_t length, size;
  struct cells cells;
  // The count of each cell is this process's part of the same cell's in `cells`.
  struct cell *mine;
  // What an attached process has counted before it last wrote its profile. Zero while detached.
  u64 *written;
  struct cells written_cells;
  // Whether the program has asked for its profile to be written, and so may read the file.
  bool has_written;
  // Whether the file was cut short, so that the mappings are now private memory.
  bool is_cut_off;
  // Null while detached.
  struct control *control;
  struct slot slot;
  // Where the live profile is in its file.
  u64 at;
} own;

static bool can_map_counters(void) {
  uintptr_t start = (uintptr_t)own.counters, after = (uintptr_t)pgokit_after_counters;
  if (whole_pages(start) != start || after < start + own.size || after > start + own.size + 65536)
    return false;
  for (size_t index = own.length; index < own.size / 8; index++)
    if (own.counters[index] != 0)
      return false;
  return true;
}

static bool start_counting(const struct outline *outline) {
  own.counters = (u64 *)__llvm_profile_begin_counters();
  own.length = outline->shape.counters_size / 8;
  own.size = whole_pages(outline->shape.counters_size);
  own.cells = (struct cells){NULL, outline->sites, tables_for(outline->target_sites)};
  own.baseline = allocate(own.size);
  own.cells.at = allocate(cells_size(&own.cells));
  own.mine = allocate(cells_size(&own.cells));
  own.written = allocate(own.size);
  own.written_cells = own.cells;
  own.written_cells.at = allocate(cells_size(&own.cells));
  return own.baseline && own.cells.at && own.mine && own.written && own.written_cells.at;
}

static void stop_counting(void (*give_up)(void *, size_t)) {
  release(own.baseline, own.size);
  release(own.written, own.size);
  release(own.written_cells.at, cells_size(&own.cells));
  give_up(own.cells.at, cells_size(&own.cells));
  give_up(own.mine, cells_size(&own.cells));
}

// Runs the statement that follows with `cell` at each cell that is in use, and `site` its site.
#define FOR_EACH_CELL(site, cell) FOR_EACH_CELL_OF(&own.cells, site, cell)
#define FOR_EACH_CELL_OF(among, site, cell)                                                        \
  struct cell *cell;                                                                               \
  for (u64 site = 0; (site) < own.cells.sites; (site)++)                                           \
    for (u64 nth = 0; ((cell) = nth_cell(among, site, nth)); nth++)

static u64 *my_part(const struct cell *cell) { return &own.mine[cell - own.cells.at].count; }

// Adds this process's values to `to`, and to `mine_there` if that is not null.
static void add_values(const struct cells *to, struct cell *mine_there) {
  FOR_EACH_CELL(site, cell) {
    u64 count = *my_part(cell);
    if (count == 0)
      continue;
    struct cell *there = cell_for(to, site, cell->key);
    ADD(&there->count, count);
    if (mine_there)
      mine_there[there - to->at].count += count;
  }
}

// The addresses stay, since a thread or the code that a signal interrupted may be using them.
static void replace_cells(struct cell *cells, struct cell *mine) {
  if (!move_onto(own.cells.at, cells, cells_size(&own.cells)))
    STORE(&own.cells.at, cells);
  if (!move_onto(own.mine, mine, cells_size(&own.cells)))
    STORE(&own.mine, mine);
}

// From now on, what has been counted so far is no longer this process's to write or take back.
static void commit(void) {
  memcpy(own.baseline, own.counters, 8 * own.length);
  wipe(own.mine, cells_size(&own.cells));
}

static void forget_written(void) {
  wipe(own.written, own.size);
  wipe(own.written_cells.at, cells_size(&own.cells));
}

// The same as `commit`, for an attached process that still remembers what it has counted.
static void commit_as_written(void) {
  if (!own.slot.is_common) {
    for (size_t index = 0; index < own.length; index++)
      own.written[index] += own.counters[index] - own.baseline[index];
    add_values(&own.written_cells, NULL);
  }
  commit();
}

// Takes this process's counts out of the file.
static void take_back(void) {
  if (own.slot.is_common)
    return;
  memcpy(own.counters, own.baseline, 8 * own.length);
  FOR_EACH_CELL(site, cell) { take_from(cell, *my_part(cell)); }
}

static void reset(void) {
  if (own.control) {
    take_back();
  } else {
    memset(own.counters, 0, 8 * own.length);
    wipe(own.cells.at, cells_size(&own.cells));
  }
  commit();
  forget_written();
}

// A live profile, with a slot taken.
struct live {
  struct control *control;
  struct cells cells;
  struct slot slot;
  u64 *counters;
  u64 at;
};

static void close_live(const struct live *live, int32_t owner) {
  if (live->control)
    leave_slot(live->control, live->slot, owner);
  release(live->control, OUTLINE_AT);
  release(live->cells.at, cells_size(&live->cells));
  release(live->counters, own.size);
}

// `file` must have its structure locked. `room` and `least` are those of `lay_out`.
static bool open_live(struct live *live, int file, const struct outline *outline, u64 room,
                      u64 least) {
  static struct control layout;
  u64 at;
  lay_out(&layout, outline, room, least);
  if (!find_live(file, &at, &layout, outline->bytes))
    return false;
  *live = (struct live){map_file(file, at, OUTLINE_AT), cells_in(&layout, NULL), {0}, NULL, at};
  if (!live->control)
    return false;
  live->slot = take_slot(live->control);
  live->cells.at = map_file(file, at + layout.cells_at, cells_size(&live->cells));
  live->counters = map_file(file, at + slot_offset(&layout, live->slot), own.size);
  if (live->cells.at && live->counters && is_backed(live->counters, own.size))
    return true;
  int reason = errno == EFAULT ? ENOSPC : errno;
  close_live(live, live->slot.previous);
  errno = reason;
  return false;
}

// Adds what a detached process has yet to write.
static void deposit(const struct live *live) {
  for (size_t index = 0; index < own.length; index++) {
    u64 count = own.counters[index] - own.baseline[index];
    if (count != 0) {
      ADD(&live->counters[index], count);
      own.baseline[index] += count;
    }
  }
  add_values(&live->cells, NULL);
  wipe(own.mine, cells_size(&own.cells));
}

// Fills the slot of a new live profile with what this process has written, and the last slot with
// the negative of that. The counters then keep their values when they move into the file. If they
// fell to zero, a thread that was between loading one and storing it would count it all again.
static void keep_values(struct live *live, int file) {
  struct control *control = live->control;
  struct slot last = {control->slots - 1, NEVER_USED, true};
  if (!own.has_written || live->slot.index != 0 || live->slot.previous != NEVER_USED ||
      last.index == 0)
    return;
  u64 *negative = map_file(file, live->at + slot_offset(control, last), own.size);
  if (negative && is_backed(negative, own.size)) {
    // No other process is here yet. Readers pass over the profile until its sum is zero again.
    STORE(&control->is_ready, 0);
    STORE(&control->owners[last.index], COMMON);
    live->slot.previous = RELEASED;
    for (size_t index = 0; index < own.length; index++) {
      live->counters[index] += own.baseline[index];
      negative[index] -= own.baseline[index];
    }
    STORE(&control->is_ready, 1);
  }
  release(negative, own.size);
}

// Makes a detached process count in `live`, which also gets what it has yet to write.
static bool attach(const struct live *live) {
  struct cell *mine = allocate(cells_size(&own.cells));
  if (!mine)
    return false;
  if (own.has_written)
    memcpy(own.written, own.baseline, 8 * own.length);
  // The baseline holds what was counted before now, while the counters change places.
  memcpy(own.baseline, own.counters, 8 * own.length);
  if (!move_onto(own.counters, live->counters, own.size)) {
    memcpy(own.baseline, own.written, 8 * own.length);
    forget_written();
    release(mine, cells_size(&own.cells));
    return false;
  }
  for (size_t index = 0; index < own.length; index++) {
    u64 early = own.baseline[index] - own.written[index];
    own.baseline[index] = early ? ADD(&own.counters[index], early) : own.counters[index];
  }
  add_values(&live->cells, mine);
  FOR_EACH_CELL(site, cell) {
    if (cell->count > *my_part(cell))
      cell_for(&own.written_cells, site, cell->key)->count += cell->count - *my_part(cell);
  }
  replace_cells(live->cells.at, mine);
  own.control = live->control;
  own.slot = live->slot;
  own.at = live->at;
  return true;
}

static void leave_file(void) {
  leave_slot(own.control, own.slot, RELEASED);
  release(own.control, OUTLINE_AT);
  own.control = NULL;
  own.is_cut_off = false;
}

// Goes back to private memory. This process's counts stay in the file, unless it `takes_back`.
static bool detach(bool takes_back) {
  size_t size = cells_size(&own.cells);
  struct cells cells = {allocate(size), own.cells.sites, own.cells.tables};
  struct cell *mine = allocate(size);
  u64 *counters = allocate(own.size);
  if (!cells.at || !mine || !counters) {
    release(cells.at, size);
    release(mine, size);
    release(counters, own.size);
    return false;
  }
  // In a common slot, nothing tells this process's counts from the others'.
  if (!own.slot.is_common) {
    for (size_t index = 0; index < own.length; index++)
      counters[index] = own.counters[index] - own.baseline[index];
    add_values(&cells, takes_back ? mine : NULL);
  }
  for (size_t index = 0; index < own.length; index++)
    counters[index] += own.written[index];
  FOR_EACH_CELL_OF(&own.written_cells, site, cell) {
    if (cell->count != 0)
      cell_for(&cells, site, cell->key)->count += cell->count;
  }
  if (takes_back)
    take_back();
  memcpy(own.baseline, takes_back ? own.written : counters, 8 * own.length);
  forget_written();
  move_onto(own.counters, counters, own.size);
  replace_cells(cells.at, mine);
  leave_file();
  return true;
}

// This needs no access to the file, since a shared mapping can be copied at a greater length.
// Emulators cannot do that, and for them the file is opened again.
static char *map_slot(struct slot slot, const char *path, const struct stat *identity) {
  size_t offset = slot_offset(own.control, slot);
  char *copy = or_null(mremap(own.control, 0, offset + own.size, MREMAP_MAYMOVE, NULL));
  if (copy) {
    release(copy, offset);
    return copy + offset;
  }
  struct stat facts;
  int file = open(path, O_RDWR | O_CLOEXEC, 0);
  if (file >= 0 && fstat(file, &facts) == 0 && is_same_file(&facts, identity))
    copy = map_file(file, own.at + offset, own.size);
  if (file >= 0)
    close(file);
  return copy;
}

// Gives a forked child a slot of its own, so that it does not race with its parent.
static void take_new_slot(const char *path, const struct stat *identity) {
  struct slot slot = take_slot(own.control);
  char *counters = map_slot(slot, path, identity);
  if (counters && is_backed(counters, own.size) && move_onto(own.counters, counters, own.size)) {
    own.slot = slot;
  } else {
    release(counters, own.size);
    leave_slot(own.control, slot, slot.previous);
    own.slot.is_common = true;
  }
  commit();
  forget_written();
}

// Appends an ordinary profile of what is yet to be written, for a file that cannot be mapped.
static bool append_ordinary(int file, const struct outline *outline) {
  static struct control layout;
  lay_out(&layout, outline, 0, 1);
  char *memory = allocate(3 * layout.size);
  if (!memory)
    return false;
  struct control *control = memcpy(memory, &layout, CONTROL_FIELDS);
  memcpy(memory + OUTLINE_AT, outline->bytes, outline->shape.size);
  struct live live = {control, cells_in(control, memory + layout.cells_at), take_slot(control),
                      (u64 *)(memory + layout.slots_at), 0};
  deposit(&live);
  char *start = memory + layout.size, *end = put_ordinary(start, control, &(struct earlier){0});
  bool is_written = write_all(file, start, (size_t)(end - start));
  release(memory, 3 * layout.size);
  return is_written;
}
