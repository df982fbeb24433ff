// The raw profile of this program or library, without its counts and without any address.
//
// LLVM's runtime writes it, so it has the compiler's own version. Each function's address is then
// replaced by the hash of its name. Values are stored as such hashes too, so every reader still
// finds a call's target, and the runs of a program can be added wherever it was loaded.

#pragma once

#include "system.h"

u64 __llvm_profile_get_size_for_buffer(void);
u64 __llvm_profile_get_version(void);
int __real___llvm_profile_write_buffer(char *buffer);

enum { POINTER = sizeof(void *), VTABLE_RECORD_SIZE = POINTER == 8 ? 24 : 16 };

// What differs between the raw versions. 0 is a field that a version lacks.
static const struct raw_version {
  // Indices of the header's 64-bit fields.
  uint8_t fields, bitmap_size, names_size, vtables, addresses[3];
  // A record has two hashes, these pointers, 32 bits for its counters, and its numbers of sites.
  uint8_t pointers, kinds, tail;
} RAW_VERSIONS[] = {
    {11, 0, 7, 0, {9}, 3, 2, 4},            // 8, from LLVM 14
    {14, 7, 9, 0, {11, 12}, 4, 2, 8},       // 9, from LLVM 18
    {16, 7, 9, 13, {11, 12}, 4, 3, 12},     // 10, from LLVM 19
    {19, 7, 12, 16, {11, 14, 15}, 5, 3, 12} // 11, from LLVM 23
};

enum { MAX_HEADER_FIELDS = 19 };
enum { FIRST_RAW_VERSION = 8, IDS_SIZE = 2, RECORDS, BEFORE_COUNTERS, COUNTERS, AFTER_COUNTERS };

struct outline {
  char *bytes;
  struct shape shape;
  u64 ids_at, function_at, vtables_at, vtables;
  u64 sites, target_sites;
  u64 signature;
};

// Null if the counters are not plain sums, or if their records are not in memory: bits 59 to 61
// and 63 are correlation, the two kinds of coverage, and timestamps.
static const struct raw_version *supported_version(void) {
  u64 word = __llvm_profile_get_version();
  uint32_t index = (uint32_t)word - FIRST_RAW_VERSION;
  bool is_known = index < sizeof RAW_VERSIONS / sizeof *RAW_VERSIONS;
  return is_known && !(word >> 59 & 0x17) ? &RAW_VERSIONS[index] : NULL;
}

static char *record_of(const char *outline, const struct shape *shape, u64 index) {
  return (char *)outline + shape->records_at + index * shape->record_size;
}

static const uint16_t *site_counts(const char *record, const struct shape *shape) {
  return (const uint16_t *)(record + shape->site_counts_at);
}

static u64 sites_in(const char *record, const struct shape *shape) {
  u64 sum = 0;
  for (u64 kind = 0; kind < shape->kinds; kind++)
    sum += site_counts(record, shape)[kind];
  return sum;
}

// Returns false for a profile that is left to LLVM's runtime.
static bool measure(struct outline *outline, const struct raw_version *version) {
  const u64 *header = (const u64 *)outline->bytes;
  struct shape *shape = &outline->shape;
  outline->ids_at = 8 * (u64)version->fields;
  outline->function_at = 16 + POINTER * (u64)(version->pointers - 2);
  shape->records_at = outline->ids_at + header[IDS_SIZE];
  shape->records = header[RECORDS];
  shape->site_counts_at = 16 + POINTER * (u64)version->pointers + 4;
  shape->kinds = version->kinds;
  shape->record_size = round_up(shape->site_counts_at + version->tail, 8);
  shape->counters_at =
      shape->records_at + shape->records * shape->record_size + header[BEFORE_COUNTERS];
  shape->counters_size = 8 * header[COUNTERS];
  u64 names_at = shape->counters_at + shape->counters_size + header[AFTER_COUNTERS];
  outline->vtables_at = names_at + round_up(header[version->names_size], 8);
  outline->vtables = version->vtables ? header[version->vtables] : 0;
  u64 vtable_names = version->vtables ? round_up(header[version->vtables + 1], 8) : 0;
  u64 end = outline->vtables_at + outline->vtables * VTABLE_RECORD_SIZE + vtable_names;
  // The sizes do not add up if there are bitmaps, or counters for a GPU.
  return shape->records > 0 && end == shape->size;
}

// The result still has its addresses. Returns false if there is none.
static bool render(struct outline *outline) {
  const struct raw_version *version = supported_version();
  // A buffer lacks the padding that a file has after the names of vtables.
  *outline = (struct outline){.shape.size = round_up(__llvm_profile_get_size_for_buffer(), 8)};
  outline->bytes = version ? allocate(outline->shape.size) : NULL;
  if (!outline->bytes)
    return false;
  if (__real___llvm_profile_write_buffer(outline->bytes) != 0 || !measure(outline, version)) {
    release(outline->bytes, outline->shape.size);
    return false;
  }
  for (u64 index = 0; index < outline->shape.records; index++) {
    const char *record = record_of(outline->bytes, &outline->shape, index);
    const uint16_t *counts = site_counts(record, &outline->shape);
    outline->sites += sites_in(record, &outline->shape);
    outline->target_sites += sites_in(record, &outline->shape) - counts[1];
  }
  return true;
}

static char *vtable_of(const struct outline *outline, u64 index) {
  return outline->bytes + outline->vtables_at + index * VTABLE_RECORD_SIZE;
}

// What stands for the function or the vtable of a record, which starts with the hash of its name.
static uintptr_t name_in(const char *record) { return (uintptr_t)(*(const u64 *)record); }

// Makes the outline the same in every run.
static void normalise(struct outline *outline) {
  const struct raw_version *version = supported_version();
  const struct shape *shape = &outline->shape;
  u64 *words = (u64 *)outline->bytes;
  for (size_t index = 0; index < 3 && version->addresses[index]; index++)
    words[version->addresses[index]] = 0;
  for (u64 index = 0; index < shape->records; index++) {
    char *record = record_of(outline->bytes, shape, index);
    // The pointer after the function's is to the lists in which LLVM's runtime would keep values.
    uintptr_t *pointers = (uintptr_t *)(record + outline->function_at);
    pointers[0] = name_in(record);
    pointers[1] = 0;
  }
  for (u64 index = 0; index < outline->vtables; index++)
    *(uintptr_t *)(vtable_of(outline, index) + 8) = name_in(vtable_of(outline, index));
  for (u64 index = 0; index < shape->counters_size / 8; index++)
    words[shape->counters_at / 8 + index] = 0;
  for (u64 index = 0; index < shape->counters_at / 8; index++)
    outline->signature = mix(outline->signature, words[index]);
}
