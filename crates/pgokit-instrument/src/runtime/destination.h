// Which file this process counts in, and what happens to it when the process leaves.
//
// A build for training defines TRAINING_FILES, which `pgokit optimize` creates for the length of a
// training run, and reads itself. At any other time the file is named as LLVM's runtime names it.

#pragma once

#include "counts.h"
#include "name.h"

// The room for slots, and the fewest of them. Other tools may copy a user's file, holes and all.
enum { ROOM = 16 << 20, LEAST_SLOTS = 24, TRAINING_ROOM = 256 << 20, TRAINING_SLOTS = 128 };

static struct {
  struct name name;
  // The same file from any working folder, with no links, or empty until it has been opened.
  char path[PATH_MAX];
  struct stat identity;
  u64 signature;
  // Stays open in a process that may give up the right to open the file. Otherwise 0.
  int spare;
  bool is_training;
  // Whether the program holds the file open itself, so that it must not be replaced.
  bool is_programs;
} file;

static bool attach_to(int opened, const struct outline *outline, u64 room, u64 least) {
  struct live live;
  if (!mark_in_use(opened) || !open_live(&live, opened, outline, room, least))
    return false;
  if (attach(&live))
    return true;
  close_live(&live, live.slot.previous);
  return false;
}

// Returns false if no training is under way.
static bool join_training(const struct outline *outline) {
#ifdef TRAINING_FILES
  static const char *const PATHS[] = {TRAINING_FILES};
  int failed = -1, reason = 0;
  for (size_t index = 0; index < sizeof PATHS / sizeof *PATHS && !own.control; index++) {
    int opened = open_locked(PATHS[index], O_NOFOLLOW);
    if (opened < 0)
      continue;
    file.is_training = true;
    errno = ENOEXEC;
    bool is_attached =
        can_map_counters() && attach_to(opened, outline, TRAINING_ROOM, TRAINING_SLOTS);
    if (!is_attached && failed < 0) {
      failed = opened;
      reason = errno;
    } else {
      close(opened);
    }
  }
  // pgokit has made room for this at the start of the file, and ends the run if it is not zero.
  if (failed >= 0 && !own.control)
    write_at(failed, 0, &reason, sizeof reason);
  if (failed >= 0)
    close(failed);
#else
  (void)outline;
#endif
  return file.is_training;
}

static const char *known_path(void) { return file.path[0] ? file.path : file.name.text; }

static int create_locked(void) {
  int opened = open_locked(known_path(), O_CREAT);
  if (opened < 0 && errno == ENOENT) {
    make_folders((char *)known_path());
    opened = open_locked(known_path(), O_CREAT);
  }
  return opened;
}

static bool is_ours(int opened) {
  struct stat facts;
  return fstat(opened, &facts) == 0 && is_same_file(&facts, &file.identity);
}

// Near the top of the usual range, where a program's own descriptors seldom reach.
static void keep_spare(void) {
  struct rlimit limit;
  int opened = geteuid() == 0 ? open(known_path(), O_RDWR | O_CLOEXEC) : -1;
  if (opened < 0)
    return;
  if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur >= 256) {
    int spare = fcntl(opened, F_DUPFD_CLOEXEC, (limit.rlim_cur < 1024 ? limit.rlim_cur : 1024) - 64);
    file.spare = spare < 0 ? 0 : spare;
  }
  close(opened);
}

// Without %m, the first process of a run empties the file, and tells its children by the variable
// that LLVM's runtime uses for the purpose.
static bool starts_afresh(void) {
  static const char VARIABLE[] = "__LLVM_PROFILE_RT_INIT_ONCE";
  if (file.name.merges || getenv(VARIABLE))
    return false;
  setenv(VARIABLE, VARIABLE, 1);
  return true;
}

// If this fails, the process stays detached and tries again when it exits.
static void join_file(const struct outline *outline, bool empties) {
  int opened = create_locked();
  if (opened < 0)
    return;
  if (empties && !is_in_use(opened))
    (void)!ftruncate(opened, 0);
  if (can_map_counters() && attach_to(opened, outline, ROOM, LEAST_SLOTS)) {
    fstat(opened, &file.identity);
    file.signature = outline->signature;
    if (!file.path[0] && !realpath(file.name.text, file.path))
      file.path[0] = '\0';
  }
  close(opened);
  if (own.control)
    keep_spare();
}

// After detaching. With `is_moving`, a file that this process made and never used is removed.
static void settle_file(bool is_moving) {
  int opened = open_locked(known_path(), 0);
  u64 unwanted = is_moving ? file.signature : 0;
  bool has_spare = file.spare && is_ours(file.spare);
  if (opened >= 0 && is_ours(opened))
    make_ordinary(opened, known_path(), unwanted);
  else if (has_spare && lock_structure(file.spare))
    make_ordinary(file.spare, NULL, unwanted);
  if (opened >= 0)
    close(opened);
  if (has_spare)
    close(file.spare);
  file.spare = 0;
}

// Whether the file was deleted or moved, in a place where this process can make another.
static bool is_file_gone(void) {
  struct stat named;
  if (stat(known_path(), &named) == 0 ? is_same_file(&named, &file.identity) : errno != ENOENT)
    return false;
  // After a chroot the path means something else, and the file is where it was.
  struct stat spare;
  if (file.spare && is_ours(file.spare) && fstat(file.spare, &spare) == 0 && spare.st_nlink > 0)
    return false;
  int opened = create_locked();
  if (opened >= 0)
    close(opened);
  return opened >= 0;
}

static bool write_through_live(const struct outline *outline) {
  struct live live;
  int opened = create_locked();
  if (opened < 0)
    return false;
  bool is_open = open_live(&live, opened, outline, ROOM, LEAST_SLOTS);
  if (is_open) {
    deposit(&live);
    close_live(&live, RELEASED);
  }
  make_ordinary(opened, file.is_programs ? NULL : known_path(), 0);
  close(opened);
  return is_open;
}

// Writes what a detached process has yet to write.
static bool write_out(void) {
  struct outline outline;
  if (!render(&outline))
    return false;
  normalise(&outline);
  bool is_written = write_through_live(&outline);
  if (!is_written) {
    int opened = open(known_path(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    u64 size = file_size(opened);
    is_written = opened >= 0 && append_ordinary(opened, &outline);
    if (!is_written) {
      dprintf(2, "pgokit: cannot write the profile %s: %s\n", known_path(), strerror(errno));
      (void)!ftruncate(opened, (off_t)size);
    }
    if (opened >= 0)
      close(opened);
  }
  release(outline.bytes, outline.shape.size);
  return is_written;
}

// Leaves the process detached, and all that it has counted in the file.
static bool save(void) {
  if (own.control) {
    bool is_gone = is_file_gone();
    if (!detach(is_gone))
      return false;
    settle_file(false);
    if (!is_gone)
      return true;
  }
  return write_out();
}
