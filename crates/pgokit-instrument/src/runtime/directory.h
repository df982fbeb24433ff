// What the copies of this runtime in one process share. The program and each library have one.

#pragma once

#include "system.h"

struct target {
  uintptr_t address, name;
};

// An open-addressed table that is never more than half full.
struct targets {
  struct target *table;
  uintptr_t mask;
  uintptr_t lowest, span;
};

// A descriptor that the program may close or reuse, with what tells whether it has.
struct kept {
  int file;
  struct stat identity;
};

enum { MAX_LISTED = 4000 };

struct directory {
  uintptr_t users;
  // Whether the program itself has the runtime, which then knows when the process exits.
  bool has_program, is_exiting;
  // Whether the program has `signals.h`, so that the process survives a file that is emptied.
  bool is_guarded;
  // Whether the program has blocked or ignored SIGBUS, so that it would not after all.
  bool is_exposed;
  // In a training run, the word of its file in which a process says why it cannot count.
  int32_t *failure;
  // The first file that was joined, for a library that comes when it can no longer open its own.
  struct kept guest_file;
  // The working folder at the start.
  char folder[PATH_MAX];
  uintptr_t length;
  struct listed {
    uintptr_t is_taken;
    // The table outlives its library, for the next one that needs that size.
    struct targets targets;
    // From `truncation.h`, or null.
    bool (*rescue)(uintptr_t address);
    // Moves that copy's counts to the companion. Valid while `rescue` is set.
    void (*take_shelter)(void);
  } listed[MAX_LISTED];
};

#ifdef FOR_PROGRAM
#define GUARDS "1"
#else
#define GUARDS "0"
#endif

// A note points at this, since a symbol may be hidden or out of a library's reach. The note's type
// is the version of the directory's layout, which only runtimes of that version share. Its second
// word gives `is_guarded` to the libraries that start before the program.
__attribute__((used, visibility("hidden"))) struct directory *pgokit_directory;
__asm__(".pushsection .note.pgokit, \"a\", %note\n"
        ".balign 4\n"
        ".long 7, 8, 40\n"
        ".asciz \"pgokit\"\n"
        ".balign 4\n"
        ".long pgokit_directory - ., " GUARDS "\n"
        ".popsection");

// Stays valid memory after `leave_directory`, for threads that are still running at exit.
static struct directory *shared;
static bool is_program, has_guard;

static int search_module(struct dl_phdr_info *module, size_t size, void *visited) {
  (void)size;
  bool is_first = (*(size_t *)visited)++ == 0;
  for (int index = 0; index < module->dlpi_phnum; index++) {
    const ElfW(Phdr) *segment = &module->dlpi_phdr[index];
    const char *note = (const char *)(module->dlpi_addr + segment->p_vaddr);
    // mold mixes notes of two alignments in one segment, so a size may not lead to the next.
    for (u64 at = 0; segment->p_type == PT_NOTE && at + 28 <= segment->p_memsz; at += 4) {
      const ElfW(Nhdr) *header = (const ElfW(Nhdr) *)(note + at);
      const char *content = note + at + 20;
      if (header->n_namesz == 7 && header->n_type == 40 && !memcmp(header + 1, "pgokit", 7)) {
        struct directory *const *pointer = (const void *)(content + *(const int32_t *)content);
        is_program |= is_first && pointer == &pgokit_directory;
        has_guard |= is_first && ((const int32_t *)content)[1];
        shared = *pointer;
        if (shared)
          return 1;
      }
    }
  }
  return 0;
}

static void note_exit(void) { shared->is_exiting = true; }

static bool join_directory(void) {
  size_t visited = 0;
  dl_iterate_phdr(search_module, &visited);
  if (!shared) {
    shared = allocate(sizeof *shared);
    if (shared && !getcwd(shared->folder, sizeof shared->folder))
      shared->folder[0] = '\0';
  }
  if (!shared)
    return false;
  ADD(&shared->users, 1);
  pgokit_directory = shared;
  shared->is_guarded |= has_guard;
  // Such handlers run before any library's destructors.
  if (is_program && atexit(note_exit) == 0)
    shared->has_program = true;
  return true;
}

// Whether a destructor is sure to be running for `dlclose`, so that no thread is in this library.
static bool is_closing(void) { return shared->has_program && !shared->is_exiting; }

static bool is_kept(const struct kept *kept) {
  struct stat facts;
  return kept->file > 0 && fstat(kept->file, &facts) == 0 && is_same_file(&facts, &kept->identity);
}

static void close_kept(struct kept *kept) {
  if (is_kept(kept))
    close(kept->file);
  kept->file = 0;
}

// Only root can lose the right to a file. The descriptor is near the top of the usual range, where
// a program's own seldom reach.
static void keep_open(struct kept *kept, const char *path) {
  struct rlimit limit;
  int opened = geteuid() == 0 ? open(path, O_RDWR | O_CLOEXEC, 0) : -1;
  if (opened < 0)
    return;
  if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur >= 256) {
    rlim_t top = limit.rlim_cur < 1024 ? limit.rlim_cur : 1024;
    fstat(opened, &kept->identity);
    kept->file = fcntl(opened, F_DUPFD_CLOEXEC, top - 64);
  }
  close(opened);
}

static void leave_directory(void) {
  pgokit_directory = NULL;
  // The handler for SIGBUS reads the directory until the process has ended.
  if (ADD(&shared->users, UINTPTR_MAX) != 1 || shared->is_guarded)
    return;
  close_kept(&shared->guest_file);
  release(shared->failure, sizeof *shared->failure);
  for (uintptr_t index = 0; index < shared->length; index++) {
    struct targets *targets = &shared->listed[index].targets;
    retire(targets->table, (targets->mask + 1) * sizeof *targets->table);
  }
  retire(shared, sizeof *shared);
}
