// Surviving a profile file that is emptied from outside, as by logrotate's `copytruncate`.
//
// The system sends SIGBUS to a process that touches a mapping beyond the end of its file. The
// program's handler in `signals.h` asks each copy of the runtime to put zeroed memory in the
// mapping's place. A library whose program has no such handler counts in the file's companion.

#pragma once

#include "counts.h"
#include "targets.h"

static bool is_within(uintptr_t address, const void *start, size_t size) {
  return address - (uintptr_t)start < size;
}

// What the file held is gone. `own.control` stays, since the interrupted code may be using it.
static void count_in_memory(void) {
  if (__atomic_exchange_n(&own.is_cut_off, true, __ATOMIC_ACQ_REL))
    return;
  wipe(own.counters, own.size);
  wipe(own.cells.at, cells_size(&own.cells));
  wipe(own.control, OUTLINE_AT);
  wipe(own.baseline, own.size);
  wipe(own.mine, cells_size(&own.cells));
  forget_written();
}

// The one thread that is running the runtime's own code, which maps files for a moment, or 0.
static pid_t working_thread;
static bool has_faulted_at_work;

static bool rescue(uintptr_t address) {
  if (own.control && (is_within(address, own.counters, own.size) ||
                      is_within(address, own.cells.at, cells_size(&own.cells)) ||
                      is_within(address, own.control, OUTLINE_AT))) {
    count_in_memory();
    return true;
  }
  // The counters move into the file a moment before `own.control` is set.
  pid_t worker = LOAD(&working_thread);
  if (!worker || (worker != this_thread() && !is_within(address, own.counters, own.size)))
    return false;
  wipe((void *)(address - address % whole_pages(1)), 1);
  has_faulted_at_work = true;
  return true;
}

// Detaches a process whose file has been cut, even if it has not touched the mapping since.
static bool leave_if_cut_off(void) {
  if (own.control &&
      (has_faulted_at_work || !is_backed((char *)own.counters + own.size - whole_pages(1), 1)))
    count_in_memory();
  has_faulted_at_work = false;
  if (!own.is_cut_off)
    return false;
  leave_file();
  return true;
}
