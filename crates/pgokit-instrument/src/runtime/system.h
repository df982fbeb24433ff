// Memory and files. The runtime cannot use the allocator, which may be the code that it counts.

#pragma once

#include "calls.h"
#include "layout.h"

#define LOAD(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define ADD(place, value) __atomic_fetch_add(place, value, __ATOMIC_RELAXED)
// On failure, `*expected` becomes what was found.
#define SWAP(place, expected, value)                                                               \
  __atomic_compare_exchange_n(place, expected, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)

enum { READ_WRITE = PROT_READ | PROT_WRITE, ZEROED = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE };

// Only glibc has this.
extern char __libc_single_threaded __attribute__((weak));

static pid_t this_thread(void) { return (pid_t)syscall(SYS_gettid); }

static u64 round_up(u64 size, u64 unit) { return (size + unit - 1) / unit * unit; }

static u64 whole_pages(u64 size) { return round_up(size, (u64)sysconf(_SC_PAGESIZE)); }

static void *or_null(void *mapping) { return mapping == MAP_FAILED ? NULL : mapping; }

// Zeroed memory, of which only the pages that are written cost anything.
static void *allocate(size_t size) { return or_null(mmap(NULL, size, READ_WRITE, ZEROED, -1, 0)); }

static void *map_file(int file, u64 at, size_t size) {
  return or_null(mmap(NULL, size, READ_WRITE, MAP_SHARED, file, (off_t)at));
}

static void release(void *memory, size_t size) {
  if (memory)
    munmap(memory, size);
}

// Replaces a mapping by zeros, with no moment at which its addresses are invalid.
static void wipe(void *memory, size_t size) {
  if (memory)
    (void)!mmap(memory, size, READ_WRITE, ZEROED | MAP_FIXED, -1, 0);
}

// Gives up memory that another thread may be about to touch.
static void retire(void *memory, size_t size) {
  if (&__libc_single_threaded && __libc_single_threaded)
    release(memory, size);
  else
    wipe(memory, size);
}

// Moves a mapping onto another, in one step.
static bool move_onto(void *target, void *mapping, size_t size) {
  return mremap(mapping, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, target) != MAP_FAILED;
}

// Whether the disk has room for a mapping. Without this, a full disk would end the program with
// SIGBUS when it first wrote there. Kernels before 5.14 cannot tell.
static bool is_backed(void *mapping, size_t size) {
  enum { POPULATE_WRITE = 23 };
  return madvise(mapping, size, POPULATE_WRITE) == 0 || errno != EFAULT;
}

// The same for a part of a file. Some file systems cannot tell.
static bool reserve(int file, u64 at, u64 size) {
  int result;
  do
    result = fallocate(file, 0, (off_t)at, (off_t)size);
  while (result != 0 && errno == EINTR);
  return result == 0 || (errno != ENOSPC && errno != EDQUOT && errno != EFBIG);
}

static bool write_all(int file, const char *bytes, size_t size) {
  while (size > 0) {
    ssize_t written = write(file, bytes, size);
    if (written < 0 && errno == EINTR)
      continue;
    if (written <= 0)
      return false;
    bytes += written;
    size -= (size_t)written;
  }
  return true;
}

static bool is_same_file(const struct stat *one, const struct stat *other) {
  return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static bool leads_to(const char *path, const struct stat *file) {
  struct stat named;
  return stat(path, &named) == 0 && is_same_file(&named, file);
}

static bool give_access_like(int file, const struct stat *model) {
  bool has_owner = fchown(file, model->st_uid, model->st_gid) == 0;
  return fchmod(file, model->st_mode & 0777) == 0 && has_owner;
}

static u64 mix(u64 hash, u64 word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
  return hash ^ (hash >> 32);
}
