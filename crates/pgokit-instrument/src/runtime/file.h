// Finding or appending a live profile in a file, and taking one of its slots.
//
// A file has two locks. Whoever changes its structure holds the first. The second is shared by all
// that have it mapped: it belongs to the mappings, so it passes to forked children and ends with
// the last of them, however that one ends.

#pragma once

#include "cells.h"
#include "outline.h"

enum { STRUCTURE_BYTE, USE_BYTE, OPEN_LOCK_QUERY = 36, OPEN_LOCK = 37 };

static struct flock one_byte(short type, off_t byte) {
  return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

// Closing the file ends this lock.
static bool lock_structure(int file) {
  struct flock lock = one_byte(F_WRLCK, STRUCTURE_BYTE);
  while (fcntl(file, F_SETLKW, &lock) != 0)
    if (errno != EINTR)
      return false;
  return true;
}

static bool mark_in_use(int file) {
  struct flock lock = one_byte(F_RDLCK, USE_BYTE);
  return fcntl(file, OPEN_LOCK, &lock) == 0;
}

static bool is_in_use(int file) {
  struct flock lock = one_byte(F_WRLCK, USE_BYTE);
  return fcntl(file, OPEN_LOCK_QUERY, &lock) != 0 || lock.l_type != F_UNLCK;
}

// Opens a regular file, with its structure locked. Returns -1 otherwise.
static int open_locked(const char *path, int flags) {
  for (;;) {
    struct stat named, opened;
    // Merely opening a FIFO would wake its reader.
    if (stat(path, &named) == 0 && !S_ISREG(named.st_mode)) {
      errno = ENODEV;
      return -1;
    }
    int file = open(path, O_RDWR | O_CLOEXEC | flags, 0666);
    if (file < 0)
      return -1;
    bool is_locked = lock_structure(file) && fstat(file, &opened) == 0;
    if (is_locked && leads_to(path, &opened))
      return file;
    int reason = errno;
    close(file);
    errno = reason;
    // Otherwise the file was replaced while this process waited.
    if (!is_locked)
      return -1;
  }
}

static u64 file_size(int file) {
  struct stat facts;
  return file >= 0 && fstat(file, &facts) == 0 ? (u64)facts.st_size : 0;
}

enum { CONTROL_FIELDS = offsetof(struct control, owners) };

// Finds the first live profile at `*at` or later. It reads all of `control` but the owners.
static bool next_live(int file, u64 end, u64 *at, struct control *control) {
  for (*at = round_up(*at, LIVE_ALIGNMENT); *at < end; *at += LIVE_ALIGNMENT)
    if (pread(file, control, CONTROL_FIELDS, (off_t)*at) == CONTROL_FIELDS &&
        !memcmp(control->magic, LIVE_MAGIC, 8) && control->version == LIVE_VERSION &&
        control->size >= OUTLINE_AT)
      return true;
  return false;
}

// Hosts that share a file system do not share its pages in memory.
static u64 this_host(void) {
  static struct utsname names;
  u64 hash = (u64)sysconf(_SC_PAGESIZE);
  uname(&names);
  for (const char *letter = names.nodename; *letter; letter++)
    hash = mix(hash, (unsigned char)*letter);
  return hash;
}

static struct cells cells_in(const struct control *control, void *at) {
  return (struct cells){at, control->sites, control->tables};
}

// Lays out a live profile with as many slots as fit in `room`, within the bounds.
static void lay_out(struct control *control, const struct outline *outline, u64 room, u64 least) {
  memset(control, 0, CONTROL_FIELDS);
  memcpy(control->magic, LIVE_MAGIC, 8);
  control->version = LIVE_VERSION;
  control->signature = outline->signature;
  control->host = this_host();
  control->shape = outline->shape;
  control->sites = outline->sites;
  control->tables = tables_for(outline->target_sites);
  control->cells_at = whole_pages(OUTLINE_AT + outline->shape.size);
  struct cells cells = cells_in(control, NULL);
  control->slots_at = control->cells_at + cells_size(&cells);
  control->slot_size = whole_pages(outline->shape.counters_size);
  u64 slots = room / control->slot_size;
  control->slots = slots < least ? least : slots > MAX_SLOTS ? MAX_SLOTS : slots;
  control->size = control->slots_at + control->slots * control->slot_size;
}

// Passing this would end the program with SIGXFSZ.
static u64 size_limit(void) {
  struct rlimit limit;
  bool has_limit = getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  return has_limit ? limit.rlim_cur : UINT64_MAX;
}

static bool fit_size_limit(struct control *control, u64 at) {
  u64 limit = size_limit();
  while (control->slots > 1 && at + control->size > limit / 2) {
    control->slots--;
    control->size -= control->slot_size;
  }
  errno = EFBIG;
  return at + control->size <= limit;
}

static bool write_at(int file, u64 at, const void *bytes, size_t size) {
  return lseek(file, (off_t)at, SEEK_SET) >= 0 && write_all(file, bytes, size);
}

// Writes the header of a live profile that is not ready, which readers skip from `at` to `end`.
static bool put_gap(int file, u64 previous_end, u64 at, u64 end) {
  static struct control gap = {.version = LIVE_VERSION};
  memcpy(gap.magic, LIVE_MAGIC, 8);
  gap.previous_end = previous_end;
  gap.size = end - at;
  return write_at(file, at, &gap, CONTROL_FIELDS);
}

// Appends bytes to a file of this `size`, inside a gap at `hidden` and after its header.
static bool append_hidden(int file, u64 size, u64 hidden, const char *bytes, size_t length) {
  u64 copy = hidden + OUTLINE_AT;
  errno = EFBIG;
  if (copy + length <= size_limit() && put_gap(file, size, hidden, copy + length) &&
      write_at(file, copy, bytes, length))
    return true;
  int reason = errno;
  (void)!ftruncate(file, (off_t)size);
  errno = reason;
  return false;
}

// Slots that no process has used are holes, which take no room on the disk. An empty file first
// gets a gap, which leaves room for the header that it needs if it becomes a companion.
static bool append_live(int file, u64 *at, struct control *control, const char *outline) {
  static const u64 READY = 1;
  bool is_first = *at == 0;
  *at = is_first ? LIVE_ALIGNMENT : *at;
  control->previous_end = file_size(file);
  if (!fit_size_limit(control, *at))
    return false;
  if ((!is_first || put_gap(file, 0, 0, *at)) && write_at(file, *at, control, CONTROL_FIELDS) &&
      ftruncate(file, (off_t)(*at + control->size)) == 0 &&
      reserve(file, *at, control->slots_at + control->slot_size) &&
      write_at(file, *at + OUTLINE_AT, outline, control->shape.size) &&
      write_at(file, *at + offsetof(struct control, is_ready), &READY, sizeof READY))
    return true;
  int reason = errno;
  (void)!ftruncate(file, (off_t)control->previous_end);
  errno = reason;
  return false;
}

// Finds or appends the live profile that `wanted` describes, and makes `wanted` describe it.
static bool find_live(int file, u64 *at, struct control *wanted, const char *outline) {
  static struct control found;
  u64 end = file_size(file);
  for (*at = 0; next_live(file, end, at, &found); *at += found.size)
    if (found.is_ready && found.signature == wanted->signature && found.host == wanted->host &&
        found.slots_at == wanted->slots_at && found.slot_size == wanted->slot_size &&
        found.slots - 1 < MAX_SLOTS && *at + found.size <= end) {
      memcpy(wanted, &found, CONTROL_FIELDS);
      return true;
    }
  return append_live(file, at, wanted, outline);
}

struct slot {
  u64 index;
  // What the slot's owner was before.
  int32_t previous;
  // If all others are taken, processes share one, as threads would.
  bool is_common;
};

// A process id has 22 bits. The bits above tell its namespace, outside which it means nothing.
enum { ID_BITS = 22 };

static int32_t this_process(void) {
  struct stat facts;
  int32_t space = stat("/proc/self/ns/pid", &facts) == 0 ? (int32_t)(facts.st_ino % 511) : 511;
  return space << ID_BITS | getpid();
}

// An owner that is this process was its program before `exec`, or a library that it has closed.
static bool has_ended(int32_t owner, int32_t self) {
  if (owner <= 0 || owner == self)
    return true;
  bool is_visible = owner >> ID_BITS == self >> ID_BITS;
  return is_visible && kill(owner & ((1 << ID_BITS) - 1), 0) != 0 && errno == ESRCH;
}

// A slot keeps the counts of the processes that had it before, and its new owner adds to them.
static struct slot take_slot(struct control *control) {
  int32_t self = this_process();
  u64 common = control->slots > 1 ? control->slots / 8 + 1 : 0, single = control->slots - common;
  for (u64 index = 0; index < single; index++) {
    int32_t owner = LOAD(&control->owners[index]);
    if (has_ended(owner, self) && SWAP(&control->owners[index], &owner, self))
      return (struct slot){index, owner, false};
  }
  if (common == 0)
    return (struct slot){0, LOAD(&control->owners[0]), true};
  // The last slot is kept for `companion.h` if it can be spared.
  u64 index = single + (u64)self % (common > 1 ? common - 1 : 1);
  int32_t previous = __atomic_exchange_n(&control->owners[index], COMMON, __ATOMIC_ACQ_REL);
  return (struct slot){index, previous, true};
}

// Whether no other process that is still running has a slot to itself.
static bool is_alone(const struct control *control) {
  int32_t self = this_process();
  for (u64 index = 0; index < control->slots; index++)
    if (!has_ended(LOAD(&control->owners[index]), self))
      return false;
  return true;
}

static void leave_slot(struct control *control, struct slot slot, int32_t owner) {
  if (!slot.is_common)
    STORE(&control->owners[slot.index], owner);
}

static u64 slot_offset(const struct control *control, struct slot slot) {
  return control->slots_at + slot.index * control->slot_size;
}
