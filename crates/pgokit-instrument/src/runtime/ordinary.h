// Rewriting a file's live profiles as ordinary raw ones, once no process has it mapped.
//
// This reads only the file, so the last library to leave does the work for all.

#pragma once

#include "file.h"

enum { MAX_VALUES = 255 };

// One site's values. Here a key is the value itself.
struct site {
  size_t length;
  struct cell values[WAYS + TABLE_CELLS + MAX_VALUES + 1];
};

static void tally(struct site *site, u64 value, u64 count) {
  size_t index = 0;
  while (index < site->length && site->values[index].key != value)
    index++;
  if (index < site->length)
    site->values[index].count += count;
  else if (count > 0)
    site->values[site->length++] = (struct cell){value, count};
}

// Keeps the most frequent values. The counts of the others go to the unknown target, 0.
static void trim(struct site *site) {
  if (site->length <= MAX_VALUES)
    return;
  u64 dropped = 0;
  while (site->length >= MAX_VALUES) {
    struct cell *rarest = site->values;
    for (size_t index = 1; index < site->length; index++)
      rarest = rarer(rarest, &site->values[index]);
    dropped += rarest->count;
    *rarest = site->values[--site->length];
  }
  tally(site, 0, dropped);
}

// The value data of an earlier profile of the same code. `at` is null if there is none.
struct earlier {
  const char *at, *end;
};

static const void *take(struct earlier *earlier, u64 size) {
  const char *start = earlier->at;
  earlier->at = start && size <= (u64)(earlier->end - start) ? start + size : NULL;
  return earlier->at ? start : NULL;
}

static char *put_pair(char *out, uint32_t first, uint32_t second) {
  ((uint32_t *)out)[0] = first;
  ((uint32_t *)out)[1] = second;
  return out + 8;
}

// Writes the sites of one kind in one function, from `first` on.
static char *put_sites(char *out, uint32_t kind, uint32_t count, u64 first,
                       const struct cells *cells, struct earlier *earlier) {
  static struct site site;
  const uint32_t *header = take(earlier, 8);
  if (header && (header[0] != kind || header[1] != count))
    earlier->at = NULL;
  const uint8_t *earlier_lengths = take(earlier, round_up(count, 8));
  uint8_t *lengths = (uint8_t *)put_pair(out, kind, count);
  memset(lengths, 0, round_up(count, 8));
  struct cell *values = (struct cell *)(lengths + round_up(count, 8));
  for (uint32_t index = 0; index < count; index++) {
    const struct cell *cell;
    site.length = 0;
    for (u64 nth = 0; earlier_lengths && nth < earlier_lengths[index]; nth++) {
      cell = take(earlier, sizeof *cell);
      if (cell)
        tally(&site, cell->key, cell->count);
    }
    for (u64 nth = 0; (cell = nth_cell(cells, first + index, nth)); nth++)
      if (cell->key)
        tally(&site, cell->key - 1, cell->count);
    trim(&site);
    lengths[index] = (uint8_t)site.length;
    for (size_t nth = 0; nth < site.length; nth++)
      *values++ = site.values[nth];
  }
  return (char *)values;
}

static void add_slots(u64 *sums, const struct control *live) {
  for (u64 slot = 0; slot < live->slots; slot++) {
    const u64 *counts = (const u64 *)((const char *)live + live->slots_at + slot * live->slot_size);
    for (u64 at = 0; live->owners[slot] != NEVER_USED && at < live->shape.counters_size / 8; at++)
      sums[at] += counts[at];
  }
}

// Writes a live profile as an ordinary one, and returns its end. If `earlier` is at an ordinary
// profile of the same code, that is added, and `earlier` moves past it. Else its `at` becomes null.
static char *put_ordinary(char *out, const struct control *live, struct earlier *earlier) {
  const struct shape *shape = &live->shape;
  const char *outline = (const char *)live + OUTLINE_AT, *old = take(earlier, shape->size);
  u64 after = shape->counters_at + shape->counters_size;
  if (old && (memcmp(old, outline, shape->counters_at) != 0 ||
              memcmp(old + after, outline + after, shape->size - after) != 0))
    old = earlier->at = NULL;
  memcpy(out, old ? old : outline, shape->size);
  add_slots((u64 *)(out + shape->counters_at), live);

  out += shape->size;
  struct cells cells = cells_in(live, (char *)live + live->cells_at);
  for (u64 index = 0, site = 0; index < shape->records; index++) {
    const char *record = record_of(outline, shape, index);
    if (sites_in(record, shape) == 0)
      continue;
    char *start = out;
    uint32_t kinds = 0;
    take(earlier, 8);
    out += 8;
    for (uint32_t kind = 0; kind < shape->kinds; kind++) {
      uint32_t count = site_counts(record, shape)[kind];
      if (count > 0) {
        out = put_sites(out, kind, count, site, &cells, earlier);
        site += count;
        kinds++;
      }
    }
    put_pair(start, (uint32_t)(out - start), kinds);
  }
  return out;
}

static bool has_counts(const char *ordinary, const struct shape *shape) {
  const u64 *counters = (const u64 *)(ordinary + shape->counters_at);
  for (u64 index = 0; index < shape->counters_size / 8; index++)
    if (counters[index])
      return true;
  return false;
}

// Writes all that a file holds, and returns the end, or null if no profile in it is live. A live
// profile of the code with the signature `unwanted` is left out if it has counted nothing.
static char *put_file(char *out, int file, const char *bytes, u64 size, u64 unwanted) {
  static struct control found;
  u64 done = 0, at = 0;
  for (; next_live(file, size, &at, &found); done = at += found.size) {
    const struct control *live = (const struct control *)(bytes + at);
    u64 end = found.previous_end < at ? found.previous_end : at;
    struct earlier before = {bytes + done, bytes + (end > done ? end : done)}, rest = before;
    if (found.is_ready && at + found.size > size)
      return NULL;
    if (found.is_ready) {
      char *next = put_ordinary(out, live, &rest);
      // What came before was not this code's, or was damaged, so it is kept apart.
      if (!rest.at) {
        next = put_ordinary(out, live, &rest);
        rest = before;
      }
      if (found.signature != unwanted || has_counts(out, &found.shape))
        out = next;
    }
    size_t kept = (size_t)(rest.end - rest.at);
    memcpy(out, rest.at, kept);
    out += round_up(kept, 8);
  }
  if (done == 0)
    return NULL;
  size_t kept = done < size ? size - done : 0;
  memcpy(out, bytes + (size - kept), kept);
  return out + kept;
}

// Returns false if this process may not replace the file. If the disk is full, the file stays
// live, which loses nothing.
static bool replace_by_renaming(int file, const char *path, const char *bytes, size_t size) {
  static char temporary[PATH_MAX + 64];
  struct stat old;
  const char *slash = strrchr(path, '/');
  if (fstat(file, &old) != 0 || old.st_nlink != 1)
    return false;
  if (size == 0)
    return unlink(path) == 0;
  // pgokit reads no file with such a name, so one that a kill leaves behind is not counted.
  snprintf(temporary, sizeof temporary, "%.*s.pgokit-%llu.tmp", slash ? (int)(slash - path) + 1 : 0,
           path, (unsigned long long)old.st_ino);
  unlink(temporary);
  int copy = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (copy < 0)
    return errno == ENOSPC || errno == EDQUOT;
  bool is_written = write_all(copy, bytes, size);
  bool is_alike = give_access_like(copy, &old);
  is_written &= close(copy) == 0;
  // A collector may have moved the file away, and then has its counts.
  if (is_written && is_alike && leads_to(path, &old) && rename(temporary, path) == 0)
    return true;
  unlink(temporary);
  return !is_written;
}

// After each step the file reads the same, so a kill at any moment does no harm. The new content
// goes to the end first, and stands in there while the start is overwritten.
static void replace_in_place(int file, u64 size, const char *bytes, size_t length) {
  u64 after = round_up(length, LIVE_ALIGNMENT);
  u64 hidden = round_up(size > after ? size : after + 1, LIVE_ALIGNMENT);
  u64 copy = hidden + OUTLINE_AT, end = copy + length;
  if (length < CONTROL_FIELDS) {
    (void)!ftruncate(file, 0);
    return;
  }
  if (!append_hidden(file, size, hidden, bytes, length) ||
      !reserve(file, 0, after + CONTROL_FIELDS)) {
    (void)!ftruncate(file, (off_t)size);
    return;
  }
  if (put_gap(file, 0, 0, copy) &&
      write_at(file, CONTROL_FIELDS, bytes + CONTROL_FIELDS, length - CONTROL_FIELDS) &&
      put_gap(file, length, after, end) && write_at(file, 0, bytes, CONTROL_FIELDS))
    (void)!ftruncate(file, (off_t)length);
}

// `file` must have its structure locked. `path` is null if the file is not to be replaced.
static void make_ordinary(int file, const char *path, u64 unwanted) {
  u64 size = file_size(file);
  if (size == 0 || is_in_use(file))
    return;
  // Each record and site of an ordinary profile is smaller than its outline and cells together.
  size_t room = 2 * size;
  char *bytes = or_null(mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0)), *out = allocate(room);
  char *end = bytes && out ? put_file(out, file, bytes, size, unwanted) : NULL;
  release(bytes, size);
  size_t length = end ? (size_t)(end - out) : 0;
  // The file may have been emptied meanwhile.
  if (end && file_size(file) == size && !(path && replace_by_renaming(file, path, out, length)))
    replace_in_place(file, size, out, length);
  release(out, room);
}
