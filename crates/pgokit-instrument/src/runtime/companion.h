// Moving counts from a companion to its profile file.
//
// A companion is a second file, beside the profile file, that has only live profiles. Processes
// count in it when they must leave the profile file alone. It holds what has not yet been written,
// so the two files add up to the whole profile at any time.
//
// Both must have their structure locked, the profile file first.

#pragma once

#include "counts.h"

#define COMPANION_SUFFIX ".pgokit-live"

// Makes LLVM's tools pass over a companion, as when they are given its folder. It gets the header
// of a raw profile with no functions, whose padding is the rest of the file. Our readers skip that.
static void cover(int companion) {
  static const u64 ZERO = 0;
  static struct control found;
  u64 size = file_size(companion), at = 0;
  bool has_gap = next_live(companion, size, &at, &found) && at == 0 && !found.is_ready &&
                 found.size == LIVE_ALIGNMENT;
  if (has_gap)
    at = LIVE_ALIGNMENT;
  if (!next_live(companion, size, &at, &found) || at == 0 || !found.is_ready ||
      (!has_gap && found.previous_end != 0) ||
      !write_at(companion, at + offsetof(struct control, previous_end), &ZERO, sizeof ZERO))
    return;
  u64 header[MAX_HEADER_FIELDS], fields[MAX_HEADER_FIELDS] = {0};
  size_t length = supported_version()->fields;
  if (pread(companion, header, sizeof header, (off_t)(at + OUTLINE_AT)) != sizeof header)
    return;
  // The magic number, the version and the last kind of value.
  fields[0] = header[0];
  fields[1] = header[1];
  fields[length - 1] = header[length - 1];
  fields[BEFORE_COUNTERS] = size - 8 * length;
  write_at(companion, 0, fields, 8 * length);
}

// Appends bytes to the file, where they appear at the moment that `*word` is cleared.
static bool hand_over(int file, const char *bytes, size_t length, u64 *word) {
  u64 size = file_size(file), hidden = round_up(size, LIVE_ALIGNMENT);
  if (!append_hidden(file, size, hidden, bytes, length))
    return false;
  struct control *gap = map_file(file, hidden, CONTROL_FIELDS);
  bool is_mapped = gap && is_backed(gap, CONTROL_FIELDS);
  if (is_mapped) {
    // Touching the word first keeps a page fault from coming between the two steps.
    ADD(word, 0);
    STORE(word, 0);
    STORE(&gap->size, OUTLINE_AT);
  }
  release(gap, CONTROL_FIELDS);
  return is_mapped;
}

// A companion that was the profile file until now may have ordinary profiles too. Readers find
// them by the `previous_end` of the live profile that follows, so the last one first gets a gap.
static bool move_ordinary(int companion, int file) {
  static struct control found;
  for (u64 done = 0, at = 0, size = file_size(companion); done < size; done = at += found.size) {
    if (!next_live(companion, size, &at, &found)) {
      found = (struct control){.previous_end = size, .size = OUTLINE_AT};
      if (at + OUTLINE_AT > size_limit() || !put_gap(companion, size, at, at + OUTLINE_AT))
        return false;
    }
    u64 end = found.previous_end < at ? found.previous_end : at;
    if (end <= done)
      continue;
    char *bytes = map_file(companion, 0, at + CONTROL_FIELDS);
    bool is_moved = bytes && hand_over(file, bytes + done, end - done,
                                       &((struct control *)(bytes + at))->previous_end);
    release(bytes, at + CONTROL_FIELDS);
    if (!is_moved)
      return false;
  }
  return true;
}

// The counters of a live profile's last slot, which takes what is moved in and out. No process has
// it to itself, unless it is the only one. Null if the disk is full.
static u64 *last_slot(struct control *control) {
  u64 index = control->slots > 0 ? control->slots - 1 : 0;
  u64 *counters = (u64 *)((char *)control + control->slots_at + index * control->slot_size);
  int32_t never_used = NEVER_USED;
  if (!is_backed(counters, control->slot_size))
    return NULL;
  SWAP(&control->owners[index], &never_used, COMMON);
  return counters;
}

// Moves one count at a time, so a kill repeats none. The processes go on counting in their slots,
// whose values do not change: the last slot gets the negative of what is moved.
static bool move_counts(struct control *from, struct control *to, const u64 *amounts, bool is_all) {
  u64 *debit = last_slot(from), *credit = last_slot(to), length = from->shape.counters_size / 8;
  for (u64 index = 0; debit && credit && index < length; index++)
    if (amounts[index] != 0) {
      ADD(&debit[index], -amounts[index]);
      ADD(&credit[index], amounts[index]);
    }
  struct cells source = cells_in(from, (char *)from + from->cells_at);
  struct cells target = cells_in(to, (char *)to + to->cells_at);
  struct cell *cell;
  for (u64 site = 0; debit && credit && site < source.sites; site++)
    for (u64 nth = 0; (cell = nth_cell(&source, site, nth)); nth++) {
      u64 amount = is_all ? cell->count : own.mine[cell - source.at].count;
      if (amount == 0)
        continue;
      // Touching the place first keeps a page fault from coming between the two steps.
      u64 *count = &cell_for(&target, site, cell->key)->count;
      ADD(count, 0);
      ADD(count, take_from(cell, amount));
    }
  return debit && credit;
}

// Moves a live profile's counts to the live profile of the same code in `file`. If it `is_own`,
// the other running processes keep their part, which they may yet discard.
static bool move_live(struct control *from, int file, bool is_own) {
  static struct control layout;
  layout = *from;
  u64 length = layout.shape.counters_size / 8, any = 0, at;
  u64 *amounts = allocate(8 * length);
  if (!amounts)
    return false;
  bool is_all = !is_own || is_alone(from);
  if (is_all)
    add_slots(amounts, from);
  for (u64 index = 0; index < length; index++) {
    if (!is_all && !own.slot.is_common)
      amounts[index] = own.counters[index] - own.baseline[index];
    any |= amounts[index];
  }
  bool is_moved = !any && !is_own;
  layout.is_ready = 0;
  layout.host = this_host();
  if (!is_moved && find_live(file, &at, &layout, (char *)from + OUTLINE_AT)) {
    struct control *to = map_file(file, at, layout.size);
    is_moved = to && ((!is_all && own.slot.is_common) || move_counts(from, to, amounts, is_all));
    release(to, layout.size);
  }
  release(amounts, 8 * length);
  return is_moved;
}

// Whether the parts of a live profile lie inside it.
static bool is_sound(const struct control *live, u64 room) {
  const u64 MOST = (u64)1 << 40;
  struct cells cells = cells_in(live, NULL);
  return live->size <= room && live->slots - 1 < MAX_SLOTS &&
         (live->sites | live->tables | live->slot_size | live->slots_at | live->cells_at |
          live->shape.size) < MOST &&
         OUTLINE_AT + live->shape.size <= live->cells_at &&
         live->cells_at + cells_size(&cells) <= live->slots_at &&
         live->shape.counters_size <= live->slot_size &&
         live->slots_at + live->slots * live->slot_size <= live->size;
}

// Moves what this process has to write, if it counts in the companion. Else no process may have
// the companion mapped, and all is moved. The file is left live.
static bool move_out(int companion, int file, bool is_own) {
  static struct control found;
  bool is_moved = move_ordinary(companion, file);
  u64 size = file_size(companion);
  for (u64 at = 0; is_moved && next_live(companion, size, &at, &found); at += found.size) {
    if (!found.is_ready || (is_own && at != own.at))
      continue;
    struct control *live = is_sound(&found, size - at) ? map_file(companion, at, found.size) : NULL;
    is_moved = live && move_live(live, file, is_own);
    release(live, found.size);
  }
  return is_moved;
}
