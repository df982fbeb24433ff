// Loads many copies of `plugin.c`, and hands the C library's allocations to the first. New threads
// then enter each copy for the first time from a signal handler, where nothing may be allocated.
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

void *__libc_malloc(size_t), __libc_free(void *);

static void *(*allocate)(size_t);
static char *arena;
static _Thread_local volatile int busy;

void *malloc(size_t size) {
  if (busy++) abort();
  void *block = allocate ? allocate(size) : __libc_malloc(size);
  busy--;
  return block;
}

void free(void *block) {
  if (!arena || (size_t)((char *)block - arena) >= 1 << 22) __libc_free(block);
}

static void *interrupted(void *unused) {
  free(malloc(1));
  busy++;
  raise(SIGUSR1);
  busy--;
  return unused;
}

int main(int count, char **paths) {
  void *libraries[count];
  for (int i = 1; i < count; i++)
    if (!(libraries[i] = dlopen(paths[i], RTLD_NOW))) return puts(dlerror()), 1;
  void *(*first)(size_t) = dlsym(libraries[1], "allocate");
  arena = first(1);
  allocate = first;

  int seen = 0;
  for (int i = 1; i < count; i++) {
    pthread_t thread;
    signal(SIGUSR1, dlsym(libraries[i], "on_signal"));
    pthread_create(&thread, NULL, interrupted, NULL);
    pthread_join(thread, NULL);
    seen += ((int (*)(void))dlsym(libraries[i], "signals_seen"))();
  }
  allocate = NULL;
  printf("%d\n", seen);
}
