// The runtime that keeps an instrumented program's counts in its profile file while it runs.
//
// It is linked beside LLVM's, which it keeps from starting, and takes over that one's entry points
// through the linker's `--wrap`. What it does not support, it hands back.

#define _GNU_SOURCE
#if __SIZEOF_POINTER__ == 4
#define _FILE_OFFSET_BITS 64
#endif

#include "destination.h"
#include "sampling.h"
#include "signals.h"
#include "targets.h"
#include "truncation.h"

#pragma GCC visibility push(hidden)

// Whoever defines this starts the runtime. LLVM's is then left out of the link, but a program that
// does the starting itself has a definition that wins over this one.
enum { OURS = 0x70676f };
__attribute__((weak)) volatile int __llvm_profile_runtime = OURS;

extern const char __llvm_profile_filename[] __attribute__((visibility("default")));
const char *__llvm_profile_begin_data(void);
void __real___llvm_profile_initialize(void);
void __real___llvm_profile_initialize_file(void);
int __real___llvm_profile_register_write_file_atexit(void);
int __real___llvm_profile_write_file(void);
int __real___llvm_profile_dump(void);
void __real___llvm_profile_reset_counters(void);
void __real___llvm_profile_set_filename(const char *pattern);
const char *__real___llvm_profile_get_filename(void);
int __real___llvm_profile_set_file_object(FILE *stream, int merges);
void __real___llvm_profile_instrument_target_value(u64 value, void *record, uint32_t site, u64 by);

static enum { STARTING, RUNNING, ENDED, LEFT_TO_LLVM } phase;

// The process that this state belongs to. A child of `vfork` or a raw `clone` is another.
static pid_t process;
// The thread that is ending the process or closing this library, or 0. No other starts a write.
static pid_t ending_thread;
// After `__llvm_profile_dump`, nothing more is written until the counters are reset.
static bool is_dumped;

// Records are over 32 bytes long, so each has an entry of its own.
enum { RECORD_SHIFT = 5 };
static struct {
  uintptr_t start;
  // Zero unless running.
  uintptr_t size;
  uint32_t *first_sites;
  size_t first_sites_size;
} records;

// Values seen before this module's first constructor, as in an allocator or an `ifunc` resolver.
static struct early {
  u64 value, weight;
  void *record;
  uint32_t site;
} early[128];
static size_t early_length;

__attribute__((noinline)) static void count_when_idle(u64 value, void *record, uint32_t site,
                                                      u64 weight) {
  if (phase == LEFT_TO_LLVM)
    __real___llvm_profile_instrument_target_value(value, record, site, weight);
  if (phase != STARTING)
    return;
  struct early *seen = early, *end = early + early_length;
  while (seen < end && (seen->value != value || seen->record != record || seen->site != site))
    seen++;
  if (seen < end) {
    seen->weight += weight;
  } else if (end < early + sizeof early / sizeof *early) {
    *end = (struct early){value, weight, record, site};
    early_length = (size_t)(end - early) + 1;
  }
}

static inline void count_in(struct cell *cells, struct cell *cell, u64 weight) {
  ADD(&cell->count, weight);
  own.mine[cell - cells].count += weight;
}

__attribute__((noinline)) static void count_later_value(u64 name, u64 site, u64 weight) {
  struct cells cells = own.cells;
  count_in(cells.at, cell_for(&cells, site, name + 1), weight);
}

__attribute__((noinline)) static void count_foreign(u64 address, u64 site, u64 weight) {
  count_later_value(foreign_name((uintptr_t)address), site, weight);
}

__attribute__((always_inline)) static inline void count(u64 value, bool is_address, void *record,
                                                        uint32_t index, u64 weight) {
  uintptr_t offset = (uintptr_t)record - records.start;
  if (offset >= LOAD(&records.size)) {
    count_when_idle(value, record, index, weight);
    return;
  }
  u64 site = (u64)records.first_sites[offset >> RECORD_SHIFT] + index, name = value;
  if (site >= own.cells.sites)
    return;
  struct cell *cells = own.cells.at;
  if (is_address)
    name = probe(own_targets.table, own_targets.mask, (uintptr_t)value)->name;
  if (is_address && name == 0)
    count_foreign(value, site, weight);
  else if (LOAD(&cells[1 + site].key) == name + 1)
    count_in(cells, &cells[1 + site], weight);
  else
    count_later_value(name, site, weight);
}

void __wrap___llvm_profile_instrument_target(u64 address, void *record, uint32_t site) {
  count(address, true, record, site, 1);
}

void __wrap___llvm_profile_instrument_memop(u64 size, void *record, uint32_t site) {
  count(size_bucket(size), false, record, site, 1);
}

// Sampled code calls this for both kinds, with a size already in its bucket.
void __wrap___llvm_profile_instrument_target_value(u64 value, void *record, uint32_t site, u64 by) {
  count(value, value > size_bucket(UINT64_MAX), record, site, by);
}

static bool index_sites(const struct outline *outline) {
  const struct shape *shape = &outline->shape;
  records.start = (uintptr_t)__llvm_profile_begin_data();
  records.first_sites_size = 4 * (shape->records * shape->record_size >> RECORD_SHIFT);
  records.first_sites = allocate(records.first_sites_size);
  for (u64 index = 0, site = 0; records.first_sites && index < shape->records; index++) {
    records.first_sites[index * shape->record_size >> RECORD_SHIFT] = (uint32_t)site;
    site += sites_in(record_of(outline->bytes, shape, index), shape);
  }
  return records.first_sites;
}

static const char *default_pattern(void) {
  const char *pattern = getenv("LLVM_PROFILE_FILE");
  if (pattern && *pattern)
    return pattern;
  return *__llvm_profile_filename ? __llvm_profile_filename : "default.profraw";
}

// Whether a write or a dump has no effect on where this process counts.
static bool is_continuous(void) {
  return own.control && (file.is_training || file.is_guest || stays_live());
}

// Joins the file that `pattern` names, or with none the same file as before.
static void rejoin(const char *pattern) {
  struct outline outline;
  if (!render(&outline))
    return;
  normalise(&outline);
  if (pattern) {
    expand(&file.name, pattern, &outline);
    file.path[0] = '\0';
  }
  if (!file.is_programs)
    join_file(&outline, pattern && starts_afresh(), false);
  release(outline.bytes, outline.shape.size);
}

static bool notice_truncation(void) {
  if (file.is_training || !leave_if_cut_off())
    return false;
  forget_file();
  file.is_guest = false;
  return true;
}

// Waits for another thread to leave, but not for the code that a signal handler has interrupted.
static bool enter_within(int milliseconds) {
  pid_t self = this_thread();
  for (;;) {
    pid_t working = 0, ending = LOAD(&ending_thread);
    if (phase != RUNNING || process != getpid() || (ending && ending != self))
      return false;
    if (SWAP(&working_thread, &working, self))
      break;
    if (working == self || milliseconds-- == 0)
      return false;
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
  }
  if (notice_truncation())
    rejoin(NULL);
  follow_renaming();
  return true;
}

static bool enter(void) { return enter_within(10000); }

static void leave(void) { STORE(&working_thread, 0); }

static void take_shelter(void) {
  if (!enter())
    return;
  if (own.control && !file.is_guest && !file.is_in_companion) {
    become_companion();
    write_from_companion(false);
  }
  leave();
}

// The counts in a deleted file would not survive a kill. Nothing tells the process of a deletion,
// so it looks whenever it has the chance.
static void replace_deleted_file(void) {
  if (own.control && !file.is_training && !file.is_guest && has_same_root() && is_file_gone() &&
      detach(true)) {
    forget_file();
    rejoin(NULL);
  }
}

// Differs from child to child, and repeats from run to run.
static u64 lineage = 1;

static void before_fork(void) {
  int error = errno;
  ADD(&lineage, 1);
  if (!file.is_training && enter_within(0)) {
    replace_deleted_file();
    leave();
  }
  errno = error;
}

// What the parent has counted is the parent's.
static void in_forked_child(void) {
  int error = errno;
  process = getpid();
  ending_thread = 0;
  STORE(&working_thread, this_thread());
  lineage = mix(mix(lineage, 0), 0);
  restart_sampling(lineage);
  if (phase == RUNNING)
    notice_truncation();
  if (phase == RUNNING && own.control) {
    take_new_slot(counting_path(), &file.identity);
  } else if (phase == RUNNING) {
    reset();
    if (!is_dumped && !file.is_training)
      rejoin(NULL);
  }
  leave();
  errno = error;
}

#ifdef FOR_PROGRAM
// The constructors of libraries run before `start`. One may call the program's code, and then fork.
static void in_early_child(void) {
  char *counters = __llvm_profile_begin_counters();
  if (phase == STARTING && supported_version() && counters) {
    memset(counters, 0, (size_t)(__llvm_profile_end_counters() - counters));
    early_length = 0;
  }
}

static void before_libraries(void) { pthread_atfork(NULL, NULL, in_early_child); }

// The linker refuses this section in a shared library.
__attribute__((section(".preinit_array"), used)) static void (*first)(void) = before_libraries;
#endif

static bool prepare(struct outline *outline) {
  if (!index_sites(outline) || !start_counting(outline) || !index_targets(outline))
    return false;
  normalise(outline);
  if (!join_training(outline)) {
    if (__llvm_profile_runtime != OURS)
      return false;
    expand(&file.name, default_pattern(), outline);
    start_from_first_folder();
    own_listing->take_shelter = take_shelter;
    STORE(&own_listing->rescue, rescue);
    handle_bus_errors(true);
    STORE(&working_thread, this_thread());
    join_file(outline, starts_afresh(), true);
    leave();
  }
  STORE(&records.size, outline->shape.records * outline->shape.record_size);
  return true;
}

__attribute__((constructor(0))) static void start(void) {
  int error = errno;
  struct outline outline;
  process = getpid();
  bool has_directory = join_directory();
  phase = LEFT_TO_LLVM;
  if (has_directory && render(&outline)) {
    phase = STARTING;
    phase = prepare(&outline) ? RUNNING : LEFT_TO_LLVM;
    release(outline.bytes, outline.shape.size);
  }
  // Its libraries rely on the program's handler, even if it has no counters of its own.
  handle_bus_errors(has_directory && !file.is_training);
  bool has_counters = __llvm_profile_end_counters() != __llvm_profile_begin_counters();
  if (phase == RUNNING)
    pthread_atfork(before_fork, NULL, in_forked_child);
  else if (has_counters && __llvm_profile_runtime == OURS)
    __real___llvm_profile_initialize();
  for (struct early *seen = early; seen < early + early_length; seen++)
    __wrap___llvm_profile_instrument_target_value(seen->value, seen->record, seen->site,
                                                  seen->weight);
  errno = error;
}

// At exit, and when a library is closed.
__attribute__((destructor(0))) static void end(void) {
  int error = errno;
  if (phase == LEFT_TO_LLVM && shared) {
    forget_targets();
    leave_directory();
  }
  // The destructors of libraries may still call this code, and a training run counts that too.
  if (phase != RUNNING || (file.is_training && shared->is_exiting))
    return;
  if (process == getpid())
    STORE(&ending_thread, this_thread());
  if (!enter()) {
    if (is_closing())
      STORE(&own_listing->rescue, NULL);
    return;
  }
  if (!file.is_training && !file.is_guest && !is_dumped)
    save();
  STORE(&own_listing->rescue, NULL);
  phase = ENDED;
  STORE(&records.size, 0);
  release(own.control, OUTLINE_AT);
  own.control = NULL;
  void (*give_up)(void *, size_t) = is_closing() ? release : retire;
  stop_counting(give_up);
  give_up(records.first_sites, records.first_sites_size);
  forget_targets();
  leave_directory();
  errno = error;
}

// Leaves an ordinary file, which no process touches until the next write.
static bool write_plain_file(bool is_dump) {
  if (own.control)
    become_companion();
  if (own.control && !is_dump && file.is_in_companion && write_from_companion(true))
    return true;
  bool is_written = save();
  is_dumped = is_dump;
  if (!own.control && !is_dumped)
    rejoin(NULL);
  return is_written;
}

static int write_file(bool is_dump) {
  if (!enter())
    return -1;
  bool is_written = true;
  own.has_written = true;
  if (is_continuous())
    replace_deleted_file();
  if (is_continuous() || (own.control && !is_dump && !can_reach_file()))
    commit_as_written();
  else if (!is_dumped && !file.is_training)
    is_written = write_plain_file(is_dump);
  leave();
  return is_written ? 0 : -1;
}

int __wrap___llvm_profile_write_file(void) {
  return phase == LEFT_TO_LLVM ? __real___llvm_profile_write_file() : write_file(false);
}

int __wrap___llvm_profile_dump(void) {
  return phase == LEFT_TO_LLVM ? __real___llvm_profile_dump() : write_file(true);
}

void __wrap___llvm_profile_reset_counters(void) {
  if (phase == LEFT_TO_LLVM)
    __real___llvm_profile_reset_counters();
  restart_sampling(0);
  if (enter()) {
    reset();
    replace_deleted_file();
    if (is_dumped && !own.control)
      rejoin(NULL);
    is_dumped = false;
    leave();
  }
}

// The new file gets all that this process has counted since it was last reset.
static void move_to(const char *pattern, bool is_programs) {
  if (file.is_training || file.is_guest || !enter())
    return;
  if (own.control && detach(true))
    settle_file(true);
  if (!own.control) {
    wipe(own.baseline, own.size);
    FOR_EACH_CELL(site, cell) { *my_part(cell) = cell->count; }
    file.is_programs = is_programs;
    rejoin(pattern);
  }
  leave();
}

void __wrap___llvm_profile_set_filename(const char *pattern) {
  if (phase == LEFT_TO_LLVM)
    __real___llvm_profile_set_filename(pattern);
  move_to(pattern ? pattern : "default.profraw", false);
}

int __wrap___llvm_profile_set_file_object(FILE *stream, int merges) {
  if (phase == LEFT_TO_LLVM)
    return __real___llvm_profile_set_file_object(stream, merges);
  char path[32];
  if (stream)
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(stream));
  move_to(stream ? path : default_pattern(), stream);
  return 0;
}

// The caller may free the result.
const char *__wrap___llvm_profile_get_filename(void) {
  return phase == LEFT_TO_LLVM ? __real___llvm_profile_get_filename() : strdup(file.name.text);
}

// A slot also holds the counts of earlier processes.
int __wrap___llvm_profile_write_buffer(char *buffer) {
  int result = __real___llvm_profile_write_buffer(buffer);
  for (size_t index = 0; result == 0 && own.control && index < own.length; index++) {
    u64 count;
    char *place = buffer + own.control->shape.counters_at + 8 * index;
    memcpy(&count, place, 8);
    count += own.written[index] - own.baseline[index];
    memcpy(place, &count, 8);
  }
  return result;
}

// A program that starts the runtime itself has nothing to do while this one runs.
void __wrap___llvm_profile_initialize(void) {
  if (phase == LEFT_TO_LLVM)
    __real___llvm_profile_initialize();
}

void __wrap___llvm_profile_initialize_file(void) {
  if (phase == LEFT_TO_LLVM)
    __real___llvm_profile_initialize_file();
}

int __wrap___llvm_profile_register_write_file_atexit(void) {
  return phase == LEFT_TO_LLVM ? __real___llvm_profile_register_write_file_atexit() : 0;
}
