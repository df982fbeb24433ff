// From the address of a function or a vtable to the hash of its name.
//
// The program and each library have a copy of this runtime, and a table of their own addresses.
// They list their tables in the directory, so a call into another of them gets its name too.

#pragma once

#include "directory.h"
#include "outline.h"

static struct targets own_targets;
static struct listed *own_listing;

static inline struct target *probe(struct target *table, uintptr_t mask, uintptr_t address) {
  uintptr_t index = (uintptr_t)((u64)address * 0x9e3779b97f4a7c15U >> 36);
  while (table[index & mask].address != address && table[index & mask].address != 0)
    index++;
  return &table[index & mask];
}

// 0 if the address is in no instrumented code.
static uintptr_t foreign_name(uintptr_t address) {
  uintptr_t length = LOAD(&shared->length);
  for (uintptr_t index = 0; index < length; index++) {
    struct targets *listed = &shared->listed[index].targets;
    uintptr_t span = LOAD(&listed->span);
    if (address - listed->lowest >= span)
      continue;
    struct target *table = listed->table;
    uintptr_t name = table ? probe(table, listed->mask, address)->name : 0;
    if (name)
      return name;
  }
  return 0;
}

static size_t targets_size(void) { return (own_targets.mask + 1) * sizeof(struct target); }

// A table never changes its size or leaves the directory, so other threads can always probe it.
static bool take_listing(void) {
  for (uintptr_t index = 0; index < MAX_LISTED; index++) {
    uintptr_t is_taken = 0, length = LOAD(&shared->length);
    struct listed *listed = &shared->listed[index];
    if ((listed->targets.table && listed->targets.mask != own_targets.mask) ||
        !SWAP(&listed->is_taken, &is_taken, 1))
      continue;
    own_listing = listed;
    listed->targets.mask = own_targets.mask;
    if (!listed->targets.table)
      listed->targets.table = allocate(targets_size());
    own_targets.table = listed->targets.table;
    while (length <= index && !SWAP(&shared->length, &length, index + 1)) {
    }
    return own_targets.table;
  }
  return false;
}

static void add_target(uintptr_t address, uintptr_t name, uintptr_t *highest) {
  if (address == 0)
    return;
  *probe(own_targets.table, own_targets.mask, address) = (struct target){address, name};
  own_targets.lowest = address < own_targets.lowest ? address : own_targets.lowest;
  *highest = address > *highest ? address : *highest;
}

static uint32_t vtable_size(const char *record) {
  return *(const uint32_t *)(record + 8 + POINTER);
}

extern const ElfW(Ehdr) __ehdr_start __attribute__((weak, visibility("hidden")));
// musl's headers do not declare this.
extern ElfW(Dyn) _DYNAMIC[];
#pragma weak _DYNAMIC
#pragma weak dlsym

// The value of a tag in the dynamic section of a program that is not position-independent, or 0.
static uintptr_t fixed_programs_tag(int tag) {
  if (!&__ehdr_start || __ehdr_start.e_type != ET_EXEC)
    return 0;
  for (const ElfW(Dyn) *entry = _DYNAMIC; entry && entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == tag)
      return entry->d_un.d_val;
  return 0;
}

static size_t stub_size(void) {
  return fixed_programs_tag(DT_PLTREL) == DT_REL ? sizeof(ElfW(Rel)) : sizeof(ElfW(Rela));
}

// In such a program, the address of a library's function is that of a stub in the program.
static void add_stubs(uintptr_t *highest) {
  const char *stubs = (const char *)fixed_programs_tag(DT_JMPREL);
  const char *names = (const char *)fixed_programs_tag(DT_STRTAB);
  const ElfW(Sym) *symbols = (const ElfW(Sym) *)fixed_programs_tag(DT_SYMTAB);
  size_t size = fixed_programs_tag(DT_PLTRELSZ), step = stub_size();
  for (size_t at = 0; dlsym && stubs && names && symbols && at < size; at += step) {
    u64 index = (u64)((const ElfW(Rel) *)(stubs + at))->r_info >> (POINTER == 8 ? 32 : 8);
    const ElfW(Sym) *symbol = &symbols[index];
    if (symbol->st_shndx != SHN_UNDEF || symbol->st_value == 0)
      continue;
    uintptr_t name = foreign_name((uintptr_t)dlsym(RTLD_NEXT, names + symbol->st_name));
    if (name)
      add_target(symbol->st_value, name, highest);
  }
}

// `outline` must still have its addresses.
static bool index_targets(const struct outline *outline) {
  u64 count = outline->shape.records + fixed_programs_tag(DT_PLTRELSZ) / stub_size();
  for (u64 index = 0; index < outline->vtables; index++)
    count += vtable_size(vtable_of(outline, index)) / 4;
  own_targets = (struct targets){.mask = 15, .lowest = UINTPTR_MAX};
  while (own_targets.mask < 2 * count)
    own_targets.mask = 2 * own_targets.mask + 1;
  if (!take_listing())
    return false;

  uintptr_t highest = 0;
  for (u64 index = 0; index < outline->shape.records; index++) {
    const char *record = record_of(outline->bytes, &outline->shape, index);
    add_target(*(const uintptr_t *)(record + outline->function_at), name_in(record), &highest);
  }
  // An object points into the middle of its vtable, whose entries may have only 32 bits.
  for (u64 index = 0; index < outline->vtables; index++) {
    const char *record = vtable_of(outline, index);
    uintptr_t start = *(const uintptr_t *)(record + 8);
    for (uint32_t at = 0; start && at + 4 <= vtable_size(record); at += 4)
      add_target(start + at, name_in(record), &highest);
  }
  if (LOAD(&shared->users) > 1)
    add_stubs(&highest);
  own_listing->targets.lowest = own_targets.lowest;
  STORE(&own_listing->targets.span, highest ? highest - own_targets.lowest + 1 : 0);
  return true;
}

static void forget_targets(void) {
  if (!own_listing)
    return;
  STORE(&own_listing->targets.span, 0);
  wipe(own_targets.table, targets_size());
  STORE(&own_listing->is_taken, 0);
}
