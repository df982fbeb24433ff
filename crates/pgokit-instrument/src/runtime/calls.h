// The system's headers, and system calls that go straight to the kernel.
//
// A program may define `open` or `close` itself, and set that up in a constructor which runs after
// the runtime's. On 32-bit systems the kernel's structures are not the C library's, so those still
// go through the library.

#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#if __SIZEOF_POINTER__ == 8 && defined(SYS_newfstatat) && !defined(__mips__) && !defined(__s390__)
static inline int narrow(long result) { return (int)result; }

#define CALL(name, ...) syscall(SYS_##name, __VA_ARGS__)
#define W(word) ((long)(word))
#define close(file) narrow(CALL(close, W(file)))
#define fallocate(file, mode, at, size) narrow(CALL(fallocate, W(file), W(mode), at, size))
#define fcntl(file, command, argument) narrow(CALL(fcntl, W(file), W(command), W(argument)))
#define fstat(file, facts) narrow(CALL(fstat, W(file), facts))
#define ftruncate(file, size) narrow(CALL(ftruncate, W(file), W(size)))
#define geteuid() narrow(CALL(geteuid, 0))
#define getpid() narrow(CALL(getpid, 0))
#define kill(process, signal) narrow(CALL(kill, W(process), W(signal)))
#define lseek(file, at, origin) CALL(lseek, W(file), W(at), W(origin))
#define madvise(memory, size, advice) narrow(CALL(madvise, memory, size, W(advice)))
#define mkdir(path, mode) narrow(CALL(mkdirat, W(AT_FDCWD), path, W(mode)))
#define mmap(memory, size, access, flags, file, at)                                                \
  ((void *)CALL(mmap, memory, W(size), W(access), W(flags), W(file), W(at)))
#define mremap(memory, old, size, flags, target)                                                   \
  ((void *)CALL(mremap, memory, W(old), W(size), W(flags), target))
#define munmap(memory, size) narrow(CALL(munmap, memory, size))
#define open(path, flags, mode) narrow(CALL(openat, W(AT_FDCWD), path, W(flags), W(mode)))
#define pread(file, bytes, size, at) CALL(pread64, W(file), bytes, W(size), W(at))
#define stat(path, facts) narrow(CALL(newfstatat, W(AT_FDCWD), path, facts, W(0)))
#define uname(names) narrow(CALL(uname, names))
#define write(file, bytes, size) CALL(write, W(file), bytes, size)
#endif
