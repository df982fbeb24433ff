// Allocates through inlined and recursive calls. Two blocks live for a second, nearly untouched.
#include <cstdlib>
#include <cstring>
#include <unistd.h>

extern "C" int __memprof_profile_dump();

char *volatile kept;

static inline __attribute__((always_inline)) char *fresh(size_t size) {
  return new char[size];
}

struct Pool {
  __attribute__((always_inline)) char *take(size_t size);
};

inline char *Pool::take(size_t size) {
  char *block = fresh(size);
  block[0] = 1;
  return block;
}

__attribute__((noinline)) char *make(size_t size) { return kept = Pool().take(size); }

__attribute__((noinline)) void busy(int rounds) {
  for (int round = 0; round < rounds; round++) {
    volatile char *block = make(24);
    for (int i = 0; i < 5000; i++)
      block[i % 24] = i;
    delete[] block;
  }
}

__attribute__((noinline)) void descend(int depth) {
  if (depth > 0)
    descend(depth - 1);
  free(kept = (char *)malloc(16));
  kept = nullptr;
}

int main(int argc, char **argv) {
  char *idle = make(256);
  char *unused = kept = new char[64];
  busy(3);
  if (argc > 1 && !strcmp(argv[1], "dump"))
    __memprof_profile_dump();
  if (argc > 1)
    descend(2);
  busy(2);
  usleep(1100000);
  delete[] idle;
  delete[] unused;
}
