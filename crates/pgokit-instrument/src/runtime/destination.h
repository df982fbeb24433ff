// Which file this process counts in, and what happens to it when the process leaves.
//
// A build for training defines TRAINING_FILES, which `pgokit optimize` creates for the length of a
// training run, and reads itself. At any other time the file is named as LLVM's runtime names it.

#pragma once

#include "counts.h"
#include "directory.h"
#include "name.h"

// The room for slots, and the fewest of them. Other tools may copy a user's file, holes and all.
enum { ROOM = 16 << 20, LEAST_SLOTS = 24, TRAINING_ROOM = 256 << 20, TRAINING_SLOTS = 128 };

static struct {
  struct name name;
  // The same file from any working folder, with no links, or empty until it has been opened.
  char path[PATH_MAX];
  // The file, and the root folder from which that path starts.
  struct stat identity, root;
  u64 signature;
  // For making the file ordinary after giving up the right to open it.
  struct kept spare;
  // In both cases the counters stay where they are, and the file is another's to look after.
  bool is_training, is_guest;
  // Whether the program holds the file open itself, so that it must not be replaced.
  bool is_programs;
  // Whether the file was taken away between the last two writes, and so is likely to be again.
  bool is_shipped;
} file;

static bool attach_to(int opened, const struct outline *outline, u64 room, u64 least) {
  struct live live;
  if (!mark_in_use(opened) || !open_live(&live, opened, outline, room, least))
    return false;
  keep_values(&live, opened);
  if (attach(&live))
    return true;
  close_live(&live, live.slot.previous);
  return false;
}

// Joins the file of the program or of an earlier library, after a change of user or root folder.
static bool join_as_guest(const struct outline *outline) {
  int opened = is_kept(&shared->guest_file) ? fcntl(shared->guest_file.file, F_DUPFD_CLOEXEC, 0) : -1;
  if (opened < 0)
    return false;
  file.is_guest = lock_structure(opened) && can_map_counters() &&
                  attach_to(opened, outline, ROOM, TRAINING_SLOTS);
  close(opened);
  return file.is_guest;
}

static void invite_guests(const char *path) {
  if (!is_kept(&shared->guest_file))
    keep_open(&shared->guest_file, path);
}

// Returns false if no training is under way.
static bool join_training(const struct outline *outline) {
#ifdef TRAINING_FILES
  static const char *const PATHS[] = {TRAINING_FILES};
  int reason = 0;
  for (size_t index = 0; index < sizeof PATHS / sizeof *PATHS && !own.control; index++) {
    int opened = open_locked(PATHS[index], O_NOFOLLOW);
    if (opened < 0)
      continue;
    // pgokit has made room for this word, and ends the run if it is not zero.
    if (!shared->failure && file_size(opened) > 0)
      shared->failure = map_file(opened, 0, sizeof *shared->failure);
    file.is_training = true;
    errno = ENOEXEC;
    if (!can_map_counters() || !attach_to(opened, outline, TRAINING_ROOM, TRAINING_SLOTS))
      reason = reason ? reason : errno;
    fstat(opened, &file.identity);
    snprintf(file.path, sizeof file.path, "%s", PATHS[index]);
    close(opened);
  }
  reason = reason ? reason : errno;
  if (own.control) {
    invite_guests(file.path);
  } else if (shared->failure) {
    file.is_training = true;
    if (!join_as_guest(outline))
      *shared->failure = reason;
  } else if (!file.is_training && getenv("PGOKIT_TRAINING")) {
    file.is_training = true;
    dprintf(2, "pgokit: this process cannot reach %s, and is not counted\n", PATHS[0]);
  }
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

// Returns -1 if its path no longer leads to the file, or this process may not open it.
static int reopen_locked(void) {
  int opened = open_locked(known_path(), 0);
  if (opened < 0 || is_ours(opened))
    return opened;
  close(opened);
  return -1;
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

// A library that is opened after `chdir` still counts beside the program.
static void start_from_first_folder(void) {
  struct stat first, now;
  if (file.name.text[0] != '/' && stat(shared->folder, &first) == 0 && stat(".", &now) == 0 &&
      !is_same_file(&first, &now) &&
      snprintf(file.path, sizeof file.path, "%s/%s", shared->folder, file.name.text) >= PATH_MAX)
    file.path[0] = '\0';
}

// If this fails, the process stays detached and tries again when it exits.
static void join_file(const struct outline *outline, bool empties, bool may_be_guest) {
  int opened = create_locked();
  if (opened < 0) {
    // The counts of a program that names another file must not end up in this one.
    if (may_be_guest && (errno == EACCES || errno == ENOENT || errno == EPERM))
      join_as_guest(outline);
    return;
  }
  if (empties && !is_in_use(opened))
    (void)!ftruncate(opened, 0);
  if (can_map_counters() && attach_to(opened, outline, ROOM, LEAST_SLOTS)) {
    fstat(opened, &file.identity);
    stat("/", &file.root);
    file.signature = outline->signature;
    if (!file.path[0] && !realpath(file.name.text, file.path))
      file.path[0] = '\0';
  }
  close(opened);
  if (own.control) {
    keep_open(&file.spare, known_path());
    invite_guests(known_path());
  }
}

// Closes what was kept for a file that this process has left.
static void forget_file(void) {
  if (is_same_file(&shared->guest_file.identity, &file.identity))
    close_kept(&shared->guest_file);
  close_kept(&file.spare);
}

// After detaching. With `is_moving`, a file that this process made and never used is removed.
static void settle_file(bool is_moving) {
  // A guest's lock lasts as long as its mapping, or as this descriptor.
  if (is_same_file(&shared->guest_file.identity, &file.identity))
    close_kept(&shared->guest_file);
  int opened = reopen_locked();
  u64 unwanted = is_moving ? file.signature : 0;
  if (opened >= 0)
    make_ordinary(opened, known_path(), unwanted);
  else if (is_kept(&file.spare) && lock_structure(file.spare.file))
    make_ordinary(file.spare.file, NULL, unwanted);
  if (opened >= 0)
    close(opened);
  close_kept(&file.spare);
}

static bool is_file_missing(void) {
  struct stat named;
  return stat(known_path(), &named) != 0 && errno == ENOENT;
}

// Whether the file was deleted or moved, in a place where this process can make another.
static bool is_file_gone(void) {
  struct stat named;
  if (stat(known_path(), &named) == 0 ? is_same_file(&named, &file.identity) : errno != ENOENT)
    return false;
  // After a chroot the path means something else, and the file is where it was.
  struct stat spare, root;
  bool has_same_root = stat("/", &root) == 0 && is_same_file(&root, &file.root);
  // A program that has written its profile may have moved it away, and expects a new one.
  if (!(own.has_written && has_same_root) && is_kept(&file.spare) &&
      fstat(file.spare.file, &spare) == 0 && spare.st_nlink > 0)
    return false;
  int opened = create_locked();
  if (opened >= 0)
    close(opened);
  return opened >= 0;
}

// Whether leaving the file would make it ordinary, and this process could then join it again.
static bool is_worth_leaving(void) {
  int opened = reopen_locked();
  if (opened < 0)
    return is_file_gone();
  close(opened);
  return is_alone(own.control);
}

// A write that leaves the process in its file. LLVM's tools must not take older counts for all.
static void write_in_place(void) {
  commit_as_written();
  if (file.is_training || file.is_guest)
    return;
  int opened = reopen_locked();
  if (opened >= 0) {
    remove_covers(opened, file_size(opened));
    close(opened);
  } else if (is_kept(&file.spare)) {
    remove_covers(file.spare.file, file_size(file.spare.file));
  }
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
