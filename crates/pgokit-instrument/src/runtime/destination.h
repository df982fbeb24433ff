// Which file this process counts in, and what happens to it when the process leaves.
//
// A build for training defines TRAINING_FILES, which `pgokit optimize` creates for the length of a
// training run, and reads itself. At any other time the file is named as LLVM's runtime names it.
//
// A process counts in that file itself, so that it alone is the profile of a killed program. In two
// cases it counts in the file's companion instead. Once it has written the file, the program may
// copy or delete that at any time. And a process that cannot handle SIGBUS would not survive the
// emptying of a file that it has mapped.

#pragma once

#include "companion.h"
#include "directory.h"
#include "name.h"

// The room for slots, and the fewest of them. Other tools may copy a user's file, holes and all.
enum { ROOM = 16 << 20, LEAST_SLOTS = 24, TRAINING_ROOM = 256 << 20, TRAINING_SLOTS = 128 };

static struct {
  struct name name;
  // The same file from any working folder, with no links, or empty until it has been opened.
  char path[PATH_MAX];
  // The file or companion that this process counts in, and the root folder of that path.
  struct stat identity, root;
  u64 signature;
  // For making the file ordinary after giving up the right to open it.
  struct kept spare;
  // In both cases the counters stay where they are, and the file is another's to look after.
  bool is_training, is_guest;
  // Whether the program holds the file open itself, so that it must not be replaced.
  bool is_programs;
  bool is_in_companion;
} file;

static bool stays_live(void) {
#ifdef CONTINUOUS
  return true;
#else
  return file.name.is_continuous;
#endif
}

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
  int opened =
      is_kept(&shared->guest_file) ? fcntl(shared->guest_file.file, F_DUPFD_CLOEXEC, 0) : -1;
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

static const char *companion_path(void) {
  static char path[PATH_MAX + sizeof COMPANION_SUFFIX];
  snprintf(path, sizeof path, "%s" COMPANION_SUFFIX, known_path());
  return path;
}

static const char *counting_path(void) {
  return file.is_in_companion ? companion_path() : known_path();
}

// Returns -1 if its path no longer leads to where this process counts, or it may not open that.
static int reopen_locked(void) {
  struct stat facts;
  int opened = open_locked(counting_path(), 0);
  if (opened < 0 || (fstat(opened, &facts) == 0 && is_same_file(&facts, &file.identity)))
    return opened;
  close(opened);
  return -1;
}

static void close_if_open(int opened) {
  if (opened >= 0)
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

// A library that is opened after `chdir` still counts beside the program.
static void start_from_first_folder(void) {
  struct stat first, now;
  if (file.name.text[0] != '/' && stat(shared->folder, &first) == 0 && stat(".", &now) == 0 &&
      !is_same_file(&first, &now) &&
      snprintf(file.path, sizeof file.path, "%s/%s", shared->folder, file.name.text) >= PATH_MAX)
    file.path[0] = '\0';
}

// Returns the companion, locked, or -1 if there is none. One that no process counts in is moved to
// the file, or with `discards` thrown away, and then there is none.
static int find_companion(int opened, bool discards) {
  int companion = open_locked(companion_path(), O_NOFOLLOW);
  if (companion < 0 || is_in_use(companion) || !(discards || move_out(companion, opened, false)) ||
      unlink(companion_path()) != 0)
    return companion;
  close(companion);
  return -1;
}

static int create_companion(int opened) {
  struct stat model;
  int companion = open_locked(companion_path(), O_CREAT | O_NOFOLLOW);
  if (companion >= 0 && file_size(companion) == 0 && fstat(opened, &model) == 0)
    give_access_like(companion, &model);
  return companion;
}

// Makes the profile file ordinary if it can be, and closes it.
static void close_file(int opened, bool removes_if_empty) {
  if (removes_if_empty && file_size(opened) == 0)
    unlink(known_path());
  make_ordinary(opened, known_path(), 0);
  close(opened);
}

// If this fails, the process stays detached and tries again when it exits.
static void join_file(const struct outline *outline, bool empties, bool may_be_guest) {
  struct stat facts;
  // If the file has been shipped, what its companion holds is still to come.
  empties &= stat(known_path(), &facts) == 0;
  int opened = create_locked();
  if (opened < 0) {
    // The counts of a program that names another file must not end up in this one.
    if (may_be_guest && (errno == EACCES || errno == ENOENT || errno == EPERM))
      join_as_guest(outline);
    return;
  }
  if (!file.path[0] && !realpath(file.name.text, file.path))
    file.path[0] = '\0';
  empties &= !is_in_use(opened);
  int companion = find_companion(opened, empties);
  if (empties && companion < 0)
    (void)!ftruncate(opened, 0);
  file.is_in_companion = companion >= 0 || (own.has_written && !stays_live()) ||
                         !shared->is_guarded || shared->is_exposed;
  if (file.is_in_companion && companion < 0 && can_map_counters())
    companion = create_companion(opened);
  int chosen = file.is_in_companion ? companion : opened;
  if (chosen >= 0 && can_map_counters() && attach_to(chosen, outline, ROOM, LEAST_SLOTS)) {
    fstat(chosen, &file.identity);
    stat("/", &file.root);
    file.signature = outline->signature;
  }
  if (companion >= 0) {
    cover(companion);
    if (file_size(companion) == 0)
      unlink(companion_path());
    close(companion);
  }
  if (file.is_in_companion)
    close_file(opened, own.has_written);
  else
    close(opened);
  if (own.control) {
    keep_open(&file.spare, counting_path());
    invite_guests(counting_path());
  }
}

// Another process or library may have made the file a companion.
static void follow_renaming(void) {
  if (own.control && !file.is_in_companion && !file.is_training && !file.is_guest)
    file.is_in_companion = leads_to(companion_path(), &file.identity);
}

// Renames the file to its companion, with all the processes that count in it.
static void become_companion(void) {
  struct stat facts;
  int opened = file.is_in_companion ? -1 : reopen_locked();
  if (opened >= 0 && stat(companion_path(), &facts) != 0 && fstat(opened, &facts) == 0 &&
      rename(known_path(), companion_path()) == 0) {
    int successor = open(known_path(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (successor >= 0)
      give_access_like(successor, &facts);
    close_if_open(successor);
  }
  close_if_open(opened);
  follow_renaming();
}

// After a chroot, the path of the file would lead to a new one.
static int lock_beside_companion(void) {
  return leads_to(companion_path(), &file.identity) ? create_locked() : -1;
}

// Writes the file from its companion, in which the process goes on counting. Unless it
// `moves_counts`, the file only gets back the ordinary profiles that it had before.
static bool write_from_companion(bool moves_counts) {
  int opened = own.control->slots > 1 ? lock_beside_companion() : -1;
  if (opened < 0)
    return false;
  int companion = reopen_locked();
  bool is_written = companion >= 0 && (moves_counts ? move_out(companion, opened, true)
                                                    : move_ordinary(companion, opened));
  if (is_written && moves_counts)
    commit_as_written();
  if (companion >= 0)
    cover(companion);
  // A reader locks the companion, and must not find the file half replaced.
  close_file(opened, false);
  close_if_open(companion);
  return is_written;
}

// Closes what was kept for a file that this process has left.
static void forget_file(void) {
  if (is_same_file(&shared->guest_file.identity, &file.identity))
    close_kept(&shared->guest_file);
  close_kept(&file.spare);
}

static void settle_companion(void) {
  int opened = lock_beside_companion();
  if (opened >= 0) {
    close_if_open(find_companion(opened, false));
    close_file(opened, true);
  }
}

// After detaching. With `is_moving`, a file that this process made and never used is removed.
static void settle_file(bool is_moving) {
  // A guest's lock lasts as long as its mapping, or as this descriptor.
  if (is_same_file(&shared->guest_file.identity, &file.identity))
    close_kept(&shared->guest_file);
  int opened = file.is_in_companion ? -1 : reopen_locked();
  u64 unwanted = is_moving ? file.signature : 0;
  if (file.is_in_companion)
    settle_companion();
  else if (opened >= 0)
    make_ordinary(opened, known_path(), unwanted);
  else if (is_kept(&file.spare) && lock_structure(file.spare.file))
    make_ordinary(file.spare.file, NULL, unwanted);
  close_if_open(opened);
  close_kept(&file.spare);
}

static bool has_same_root(void) { return leads_to("/", &file.root); }

// Whether what this process counts in was deleted or moved, in a place where it can make another.
static bool is_file_gone(void) {
  struct stat named, spare;
  if (stat(counting_path(), &named) == 0 ? is_same_file(&named, &file.identity) : errno != ENOENT)
    return false;
  // After a chroot the path means something else, and the file is where it was. A program that has
  // written its profile may have moved it away, and expects a new one.
  if (!(own.has_written && has_same_root()) && is_kept(&file.spare) &&
      fstat(file.spare.file, &spare) == 0 && spare.st_nlink > 0)
    return false;
  int opened = create_locked();
  close_if_open(opened);
  return opened >= 0;
}

// Whether this process could write the file after leaving it.
static bool can_reach_file(void) {
  int opened = reopen_locked();
  close_if_open(opened);
  return opened >= 0 || is_file_gone();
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
    close_if_open(opened);
  }
  release(outline.bytes, outline.shape.size);
  return is_written;
}

// Leaves the process detached, and all that it has counted in the file.
static bool save(void) {
  if (own.control) {
    bool is_gone = is_file_gone();
    bool is_written = !is_gone && (!file.is_in_companion || write_from_companion(true));
    if (!detach(is_gone))
      return false;
    settle_file(false);
    // The last process to leave a companion has another try.
    if (!is_gone)
      return is_written || !leads_to(companion_path(), &file.identity);
  }
  return write_out();
}
