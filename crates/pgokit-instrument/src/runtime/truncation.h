// Surviving a profile file that is emptied from outside, as by logrotate's `copytruncate`.
//
// The system sends SIGBUS to a process that touches a mapping beyond the end of its file. Unless the
// program handles that signal itself, the runtime does, and puts zeroed memory in the mapping's
// place. One handler serves the program and all its libraries, through the directory.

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

static bool rescue(uintptr_t address) {
  bool is_ours = own.control && (is_within(address, own.counters, own.size) ||
                                 is_within(address, own.cells.at, cells_size(&own.cells)) ||
                                 is_within(address, own.control, OUTLINE_AT));
  if (is_ours)
    count_in_memory();
  return is_ours;
}

static void handle_bus_error_with(bus_handler *handler) {
  struct sigaction action = {.sa_sigaction = handler};
  action.sa_flags = handler ? SA_SIGINFO | SA_ONSTACK | SA_RESTART : 0;
  sigaction(SIGBUS, &action, NULL);
}

// Null if the signal has its default effect.
static bus_handler *bus_error_handler(void) {
  struct sigaction action;
  return sigaction(SIGBUS, NULL, &action) == 0 ? action.sa_sigaction : NULL;
}

static void on_bus_error(int number, siginfo_t *facts, void *context) {
  (void)context;
  int error = errno;
  bool is_rescued = false;
  for (uintptr_t index = 0; index < LOAD(&shared->length) && facts->si_code > 0; index++) {
    bool (*listed)(uintptr_t) = LOAD(&shared->listed[index].rescue);
    is_rescued |= listed && listed((uintptr_t)facts->si_addr);
  }
  // Any other cause ends the program, as it would have.
  if (!is_rescued) {
    handle_bus_error_with(NULL);
    raise(number);
  }
  errno = error;
}

static void guard_against_truncation(void) {
  own_listing->on_bus_error = on_bus_error;
  STORE(&own_listing->rescue, rescue);
  if (!bus_error_handler())
    handle_bus_error_with(on_bus_error);
}

// This code may be about to be unloaded, so another copy's handler takes over.
static void stop_guarding(void) {
  STORE(&own_listing->rescue, NULL);
  bus_handler *heir = NULL;
  for (uintptr_t index = 0; index < LOAD(&shared->length) && !heir; index++)
    if (LOAD(&shared->listed[index].rescue))
      heir = shared->listed[index].on_bus_error;
  if (bus_error_handler() == on_bus_error)
    handle_bus_error_with(heir);
}

// Detaches a process whose file has been cut, even if it has not touched the mapping since.
static bool leave_if_cut_off(void) {
  if (own.control && !is_backed((char *)own.counters + own.size - whole_pages(1), 1))
    count_in_memory();
  if (!own.is_cut_off)
    return false;
  release(own.control, OUTLINE_AT);
  own.control = NULL;
  own.is_cut_off = false;
  return true;
}
