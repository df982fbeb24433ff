// The name of the profile file, from a pattern with the specifiers of LLVM's runtime.

#pragma once

#include "outline.h"

struct name {
  char text[PATH_MAX];
  size_t length;
  // From %m: runs add to the file.
  bool merges;
  // From %c: the counters stay in the file, whatever the program asks for.
  bool is_continuous;
};

__attribute__((format(printf, 2, 3))) static void append(struct name *name, const char *form, ...) {
  va_list arguments;
  va_start(arguments, form);
  size_t room = sizeof name->text - name->length;
  int length = vsnprintf(name->text + name->length, room, form, arguments);
  va_end(arguments);
  // A name that is too long is cut where the system refuses it.
  name->length += length >= 0 && (size_t)length < room ? (size_t)length : room - 1;
}

static void append_build_id(struct name *name, const struct outline *outline) {
  const char *ids = outline->bytes + outline->ids_at;
  u64 length = outline->ids_at < outline->shape.records_at ? *(const u64 *)ids : 0;
  for (u64 index = 0; index < length; index++)
    append(name, "%02x", (unsigned char)ids[8 + index]);
}

static void expand(struct name *name, const char *pattern, const struct outline *outline) {
  static struct utsname host;
  name->length = 0;
  name->text[0] = '\0';
  name->merges = name->is_continuous = false;
  while (*pattern) {
    size_t plain = strcspn(pattern, "%");
    append(name, "%.*s", (int)plain, pattern);
    pattern += plain;
    if (*pattern == '\0')
      return;
    unsigned pool = 0;
    for (pattern++; *pattern >= '0' && *pattern <= '9'; pattern++)
      pool = 10 * pool + (unsigned)(*pattern - '0');
    char specifier = *pattern;
    pattern += specifier != '\0';
    if (specifier == 'm') {
      unsigned member = pool ? (unsigned)getpid() % pool : 0;
      append(name, "%llu_%u", (unsigned long long)outline->signature, member);
      name->merges = true;
    } else if (specifier == 'p') {
      append(name, "%ld", (long)getpid());
    } else if (specifier == 'h' && uname(&host) == 0) {
      append(name, "%s", host.nodename);
    } else if (specifier == 't') {
      const char *folder = getenv("TMPDIR");
      append(name, "%s/", folder ? folder : "/tmp");
    } else if (specifier == 'b') {
      append_build_id(name, outline);
    } else if (specifier == 'c') {
      name->is_continuous = true;
    }
  }
}

static void make_folders(char *path) {
  for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    mkdir(path, 0755);
    *slash = '/';
  }
}
