// Keeps the counts of a program that GCC has instrumented in a file, while it is being trained.
//
// GCC's runtime writes its counts at exit, and so loses those of a process that is killed, calls
// `_exit` or has changed user. Here all counters lie in one section, and each process maps a slot
// of the training's file over it. `mod.rs` describes that file. Outside a training run the file
// does not exist, and everything is left to GCC's runtime.

#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "page.h"

#ifndef TRAINING_FILES
#define TRAINING_FILES ""
#endif

#define LOAD(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define ADD(place, number) __atomic_add_fetch(place, number, __ATOMIC_RELAXED)
#define SWAP(place, expected, new)                                                                 \
  __atomic_compare_exchange_n(place, expected, new, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)

typedef uint64_t u64;
typedef int64_t count;

// A caller leaves word here of where the callee is to count the call.
extern __thread struct {
  void *callee;
  count *counters;
} __gcov_indirect_call;

extern void *__dso_handle __attribute__((weak, visibility("hidden")));
int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *);

#pragma GCC visibility push(hidden)

// What the compiler says of each object and function.
typedef void merger(count *, unsigned);
merger __gcov_merge_add, __gcov_merge_ior, __gcov_merge_topn, __gcov_merge_time_profile;

struct unit {
  uint32_t version;
  struct unit *next;
  uint32_t stamp;
#if __GNUC__ >= 12
  uint32_t checksum;
#endif
  const char *path;
  // One for each kind of counter, or null if the object has none of it. `struct list` follows.
  merger *mergers[];
};

struct function {
  const struct unit *unit;
  uint32_t ident, line_checksum, cfg_checksum;
  struct array {
    uint32_t length;
    count *at;
  } arrays[];
};

struct list {
  uint32_t length;
  const struct function *const *at;
};

void __real___gcov_init(struct unit *);
void __real___gcov_topn_values_profiler(count *, count);
void __real___gcov_topn_values_profiler_atomic(count *, count);

// The file.
enum { ALIGNMENT = 1 << 16, OUTLINE_AT = 16 << 10, LEAST_SLOTS = 128, MOST_SLOTS = 1024 };
enum { MOST_VALUES = 32, POPULATE_WRITE = 23 };
// The address space to spend on slots, and the disk to spend before one is used a second time.
enum { ROOM = 256 << 20, FRESH_ROOM = 32 << 20 };
static const u64 MAGIC = 0x70676f6b6763636c;

struct header {
  u64 magic, size;
  char link[64];
  u64 outline_size, slots_at, slot_size, counters_size, slots, runs;
  u64 owners[MOST_SLOTS];
};

// The first of a slot holds the number in use instead, and so 0 ends a list.
struct node {
  count value, times, next;
};

__asm__(".pushsection pgokit_gcov,\"aw\",%nobits\n"
        ".balign " PAGE "\n"
        ".globl pgokit_gcov_begin\n"
        ".hidden pgokit_gcov_begin\n"
        "pgokit_gcov_begin: .zero 8\n"
        ".popsection\n");
extern char pgokit_gcov_begin[], pgokit_gcov_end[];
extern const char pgokit_gcov_link[64];

static enum { STARTING, TRAINING, LEFT_TO_GCC } phase;
// The objects whose counters are in the section.
static struct unit *units;
// The whole region, and the word in which a process tells pgokit that it cannot count.
static struct header *header;
static int *failure;
static struct node *nodes;
static count node_room;

static size_t counters_size(void) {
  return (uintptr_t)pgokit_gcov_end - (uintptr_t)pgokit_gcov_begin;
}

static size_t offset_of(const count *counter) {
  return (uintptr_t)counter - (uintptr_t)pgokit_gcov_begin;
}

static u64 round_up(u64 size, u64 unit) { return (size + unit - 1) / unit * unit; }

static void fail(int reason) {
  if (failure)
    *failure = reason;
}

// Releases differ in their number of kinds. What follows the last is a length, and not zero.
static unsigned kinds_in(const struct unit *unit) {
  for (unsigned kind = 0;; kind++) {
    merger *merge = unit->mergers[kind];
    if (merge && merge != __gcov_merge_add && merge != __gcov_merge_ior &&
        merge != __gcov_merge_topn && merge != __gcov_merge_time_profile)
      return kind;
  }
}

static struct list functions_of(const struct unit *unit) {
  struct list list;
  memcpy(&list, &unit->mergers[kinds_in(unit)], sizeof list);
  return list;
}

typedef void visitor(const struct array *, merger *, void *);

static void each_array(const struct unit *unit, visitor *visit, void *context) {
  struct list list = functions_of(unit);
  unsigned kinds = kinds_in(unit);
  for (uint32_t index = 0; index < list.length; index++) {
    const struct function *function = list.at[index];
    for (unsigned kind = 0, used = 0; function && function->unit == unit && kind < kinds; kind++)
      if (unit->mergers[kind])
        visit(&function->arrays[used++], unit->mergers[kind], context);
  }
}

static void note_outside(const struct array *array, merger *merge, void *is_outside) {
  (void)merge;
  if (array->length && offset_of(array->at) >= counters_size())
    *(bool *)is_outside = true;
}

static void count_sites(const struct array *array, merger *merge, void *sites) {
  if (merge == __gcov_merge_topn)
    *(u64 *)sites += array->length / 3;
}

// An earlier constructor or an `ifunc` resolver may have run already.
static void carry_over(const struct array *array, merger *merge, void *slot) {
  for (uint32_t index = 0; index < array->length; index++) {
    count early = array->at[index];
    count *kept = (count *)((char *)slot + offset_of(&array->at[index]));
    if (early && merge == __gcov_merge_add)
      *kept += early;
    else if (early && (merge == __gcov_merge_ior || (merge == __gcov_merge_time_profile && !*kept)))
      *kept |= early;
  }
}

// With no buffer, this only measures.
struct outline {
  char *at;
  u64 size;
};

static void put_bytes(struct outline *outline, const void *bytes, size_t size) {
  if (outline->at)
    memcpy(outline->at + outline->size, bytes, size);
  outline->size += size;
}

static void put(struct outline *outline, u64 number) { put_bytes(outline, &number, sizeof number); }

static void put_function(struct outline *outline, const struct unit *unit,
                         const struct function *function) {
  unsigned kinds = kinds_in(unit), used = 0;
  for (unsigned kind = 0; function && function->unit == unit && kind < kinds; kind++)
    used += unit->mergers[kind] != NULL;
  put(outline, used);
  if (!used)
    return;
  put(outline, function->ident);
  put(outline, function->line_checksum);
  put(outline, function->cfg_checksum);
  const struct array *array = function->arrays;
  for (unsigned kind = 0; kind < kinds; kind++) {
    if (!unit->mergers[kind])
      continue;
    put(outline, kind);
    put(outline, array->length);
    put(outline, array->length ? offset_of(array->at) : 0);
    array++;
  }
}

static u64 render(char *buffer) {
  struct outline outline = {buffer, 0};
  for (const struct unit *unit = units; unit; unit = unit->next) {
    put(&outline, strlen(unit->path));
    put_bytes(&outline, unit->path, strlen(unit->path));
    put(&outline, unit->version);
    put(&outline, unit->stamp);
#if __GNUC__ >= 12
    put(&outline, unit->checksum);
#else
    put(&outline, 0);
#endif
    struct list list = functions_of(unit);
    put(&outline, list.length);
    for (uint32_t index = 0; index < list.length; index++)
      put_function(&outline, unit, list.at[index]);
  }
  return outline.size;
}

static void *map(void *address, size_t size, int file, u64 offset) {
  int flags = MAP_SHARED | (address ? MAP_FIXED : 0);
  void *mapped = mmap(address, size, PROT_READ | PROT_WRITE, flags, file, (off_t)offset);
  return mapped == MAP_FAILED ? NULL : mapped;
}

// Writing to a hole of a file on a full disk would end the process. Before Linux 5.14, it does.
static bool reserve(void *address, size_t size) {
  size_t skew = (uintptr_t)address % (size_t)getpagesize();
  if (madvise((char *)address - skew, size + skew, POPULATE_WRITE) == 0 || errno != EFAULT)
    return true;
  errno = ENOSPC;
  return false;
}

static struct header *create_region(int file, u64 offset) {
  u64 sites = 0, outline_size = render(NULL), page = (u64)getpagesize();
  for (const struct unit *unit = units; unit; unit = unit->next)
    each_array(unit, count_sites, &sites);
  u64 slot_size = 2 * counters_size() + round_up((1 + sites * MOST_VALUES) * sizeof *nodes, page);
  u64 slots = ROOM / slot_size, slots_at = round_up(OUTLINE_AT + outline_size, ALIGNMENT);
  u64 least = sizeof(void *) == 8 ? LEAST_SLOTS : 1;
  slots = slots < least ? least : slots > MOST_SLOTS ? MOST_SLOTS : slots;
  u64 size = round_up(slots_at + slots * slot_size, ALIGNMENT);
  struct header *new = ftruncate(file, (off_t)(offset + size)) ? NULL : map(NULL, size, file, offset);
  if (!new || !reserve(new, OUTLINE_AT + outline_size))
    return NULL;
  render((char *)new + OUTLINE_AT);
  memcpy(new->link, pgokit_gcov_link, sizeof new->link);
  new->size = size;
  new->outline_size = outline_size;
  new->slots_at = slots_at;
  new->slot_size = slot_size;
  new->counters_size = counters_size();
  new->slots = slots;
  __atomic_store_n(&new->magic, MAGIC, __ATOMIC_RELEASE);
  return new;
}

// The file must be locked.
static struct header *open_region(int file, u64 *offset) {
  struct {
    u64 magic, size;
    char link[64];
  } found;
  *offset = ALIGNMENT;
  while (pread(file, &found, sizeof found, (off_t)*offset) == sizeof found && found.magic == MAGIC) {
    if (memcmp(found.link, pgokit_gcov_link, sizeof found.link) == 0)
      return map(NULL, found.size, file, *offset);
    *offset += found.size;
  }
  return create_region(file, *offset);
}

static bool claim(u64 slot, bool may_be_used) {
  u64 self = (u64)getpid(), owner = LOAD(&header->owners[slot]);
  if (owner && !(may_be_used && (owner == self || (kill((pid_t)owner, 0) && errno == ESRCH))))
    return false;
  return SWAP(&header->owners[slot], &owner, self);
}

struct last_run {
  const char *counters;
  char *baseline;
  count largest;
};

static void end_run(const struct array *array, struct last_run *run) {
  const count *now = (const count *)(run->counters + offset_of(array->at));
  count *before = (count *)(run->baseline + offset_of(array->at));
  for (uint32_t index = 0; index < array->length; index++) {
    if (now[index] - before[index] > run->largest)
      run->largest = now[index] - before[index];
    before[index] = now[index];
  }
}

// GCC's limit for hot code comes from each run's largest count. So a slot's new owner notes that of
// the run before, and keeps the counters as it found them, in the slot's baseline.
static bool start_run(char *slot) {
  struct last_run run = {slot, slot + header->slot_size - counters_size(), 0};
  if (!reserve(run.baseline, counters_size()))
    return false;
  for (const struct unit *unit = units; unit; unit = unit->next) {
    struct list list = functions_of(unit);
    // A function's first array has its arcs.
    for (uint32_t index = 0; index < list.length; index++)
      if (list.at[index] && list.at[index]->unit == unit)
        end_run(&list.at[index]->arrays[0], &run);
  }
  // No counter is at the start of the section.
  *(count *)run.baseline += run.largest;
  return true;
}

// Runs stay apart while that is cheap, so that each has room for its own values. After that a
// process adds to the slot of one that has ended, or at worst shares one.
static char *take_slot(void) {
  u64 run = ADD(&header->runs, 1) - 1, slot = run;
  bool is_fresh = run < header->slots && run * counters_size() <= FRESH_ROOM && claim(run, false);
  if (!is_fresh)
    for (slot = 0; slot < header->slots && !claim(slot, true);)
      slot++;
  bool is_shared = slot && slot == header->slots;
  if (is_shared)
    slot = run % slot;
  char *start = (char *)header + header->slots_at + slot * header->slot_size;
  if (!reserve(start, counters_size() + sizeof *nodes))
    return NULL;
  return is_fresh || is_shared || start_run(start) ? start : NULL;
}

// This needs no descriptor, so it works after a change of user or root folder. Where it fails,
// the child shares its parent's slot, as a thread does.
static void in_forked_child(void) {
  int error = errno;
  char *slot = header ? take_slot() : NULL;
  int flags = MREMAP_MAYMOVE | MREMAP_FIXED;
  if (slot && mremap(slot, 0, counters_size(), flags, pgokit_gcov_begin) != MAP_FAILED)
    nodes = (struct node *)(slot + counters_size());
  errno = error;
}

static void call_in_children(void (*handler)(void)) {
#ifdef __GLIBC__
  // Before glibc 2.28, `pthread_atfork` needs libpthread.
  __register_atfork(NULL, NULL, handler, &__dso_handle ? __dso_handle : NULL);
#else
  pthread_atfork(NULL, NULL, handler);
#endif
}

#ifdef FOR_PROGRAM
// The constructors of libraries run before `start`. One may call the program's code, and then fork.
static void in_early_child(void) {
  if (phase == STARTING && (intptr_t)counters_size() > 0)
    memset(pgokit_gcov_begin, 0, counters_size());
}

static void before_libraries(void) { call_in_children(in_early_child); }

// The linker refuses this section in a shared library.
__attribute__((section(".preinit_array"), used)) static void (*earliest)(void) = before_libraries;
#endif

static bool attach(int file) {
  u64 offset;
  if (counters_size() % (size_t)getpagesize() || (intptr_t)counters_size() <= 0) {
    errno = ENOEXEC;
    return false;
  }
  while (flock(file, LOCK_EX))
    if (errno != EINTR)
      return false;
  header = open_region(file, &offset);
  int error = errno;
  // The mapping would keep the lock.
  flock(file, LOCK_UN);
  errno = error;
  char *slot = header ? take_slot() : NULL;
  if (!slot)
    return false;
  for (const struct unit *unit = units; unit; unit = unit->next)
    each_array(unit, carry_over, slot);
  if (!map(pgokit_gcov_begin, counters_size(), file, offset + (u64)(slot - (char *)header)))
    return false;
  node_room = (count)((header->slot_size - 2 * counters_size()) / sizeof *nodes);
  nodes = (struct node *)(slot + counters_size());
  call_in_children(in_forked_child);
  return true;
}

// Returns false if no training is under way.
static bool join_training(void) {
  static const char *const PATHS[] = {TRAINING_FILES};
  for (size_t index = 0; index < sizeof PATHS / sizeof *PATHS; index++) {
    int file = open(PATHS[index], O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (file < 0)
      continue;
    // pgokit has made room for this word, and ends the run if it is not zero.
    if (lseek(file, 0, SEEK_END) > 0)
      failure = map(NULL, sizeof *failure, file, 0);
    if (!attach(file))
      fail(errno);
    close(file);
    return true;
  }
  if (!getenv("PGOKIT_TRAINING"))
    return false;
  dprintf(2, "pgokit: this process cannot reach %s, and is not counted\n", PATHS[0]);
  return true;
}

// Each object calls this from a constructor of priority 100.
void __wrap___gcov_init(struct unit *unit) {
  bool is_outside = phase != STARTING || !unit->mergers[0];
  if (!is_outside)
    each_array(unit, note_outside, &is_outside);
  if (is_outside) {
    __real___gcov_init(unit);
  } else {
    unit->next = units;
    units = unit;
  }
}

__attribute__((constructor(101))) static void start(void) {
  int error = errno;
  phase = units && join_training() ? TRAINING : LEFT_TO_GCC;
  while (phase == LEFT_TO_GCC && units) {
    struct unit *unit = units;
    units = unit->next;
    __real___gcov_init(unit);
  }
  errno = error;
}

// At exit, and when a library is closed. Other threads may still count, so the slot stays.
__attribute__((destructor(101))) static void end(void) {
  if (!header || !nodes)
    return;
  char *first = (char *)header, *last = first + header->size;
  char *next_slot = (char *)nodes - counters_size() + header->slot_size;
  int *word = failure;
  header = NULL;
  failure = NULL;
  munmap(first, (size_t)((char *)nodes - first));
  munmap(next_slot, (size_t)(last - next_slot));
  if (word)
    munmap(word, sizeof *word);
}

static inline void add(count *counter, bool is_atomic) {
  if (is_atomic)
    ADD(counter, 1);
  else
    ++*counter;
}

__attribute__((noinline)) static void append(count *link, count value) {
  int error = errno;
  count index = ADD(&nodes->value, 1), last = 0;
  if (index >= node_room)
    return;
  uintptr_t page = (uintptr_t)getpagesize(), end = (uintptr_t)&nodes[index + 1] - 1;
  if (end % page >= sizeof *nodes || reserve(&nodes[index], sizeof *nodes)) {
    nodes[index] = (struct node){value, 1, 0};
    for (; !SWAP(link, &last, index); last = 0)
      link = &nodes[last].next;
  } else {
    fail(errno);
  }
  errno = error;
}

// As GCC's runtime does, but its lists would have the addresses of one process.
static inline void count_value(count *site, count value, bool is_atomic) {
  add(&site[0], is_atomic);
  count *link = &site[2];
  struct node *rarest = NULL;
  for (int length = 0; length < MOST_VALUES; length++) {
    count index = LOAD(link);
    if (!index) {
      append(link, value);
      return;
    }
    struct node *node = &nodes[index];
    if (node->value == value) {
      add(&node->times, is_atomic);
      return;
    }
    if (!rarest || node->times < rarest->times)
      rarest = node;
    link = &node->next;
  }
  if (--rarest->times < 1) {
    rarest->value = value;
    rarest->times = 1;
  }
}

static inline void count_at(count *site, count value, bool is_atomic) {
  bool is_ours = offset_of(site) < counters_size();
  if (is_ours && nodes)
    count_value(site, value, is_atomic);
  else if (is_ours && phase != LEFT_TO_GCC)
    return;
  else if (is_atomic)
    __real___gcov_topn_values_profiler_atomic(site, value);
  else
    __real___gcov_topn_values_profiler(site, value);
}

void __wrap___gcov_topn_values_profiler(count *site, count value) { count_at(site, value, false); }

void __wrap___gcov_topn_values_profiler_atomic(count *site, count value) {
  count_at(site, value, true);
}

static inline void count_call(count ident, void *function, bool is_atomic) {
  count *site = __gcov_indirect_call.counters;
  bool is_callee = function == __gcov_indirect_call.callee;
  __gcov_indirect_call.callee = NULL;
  if (is_callee && offset_of(site) < counters_size())
    count_at(site, ident, is_atomic);
  else if (is_callee)
    // The list belongs to another module, and GCC could not inline this function there anyway.
    add(&site[0], is_atomic);
}

void __wrap___gcov_indirect_call_profiler_v4(count ident, void *function) {
  count_call(ident, function, false);
}

void __wrap___gcov_indirect_call_profiler_v4_atomic(count ident, void *function) {
  count_call(ident, function, true);
}
