// A library for `plugin_host.c`. None of its functions may allocate or take a lock.
#include <signal.h>
#include <stddef.h>

static volatile sig_atomic_t signals;

void on_signal(int number) {
  if (number) signals++;
}

int signals_seen(void) { return signals; }

void *allocate(size_t size) {
  static _Alignas(16) char arena[1 << 22];
  static size_t used;
  size = (size + 15) / 16 * 16;
  size_t start = __atomic_fetch_add(&used, size, __ATOMIC_RELAXED);
  return start + size <= sizeof arena ? arena + start : NULL;
}
