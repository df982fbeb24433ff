// Resolvers run while the program is relocated. In a static program, that is before it has any
// thread-local storage.
#include "work.h"

static uint32_t slow(uint32_t sum, uint32_t x) { return mix(sum, x); }
static uint32_t fast(uint32_t sum, uint32_t x) { return mix(sum, x); }

static volatile int level = 3;
static NOINLINE int is_modern(void) { return level > 2; }
static void *resolve(void) { return is_modern() ? fast : slow; }
uint32_t chosen(uint32_t, uint32_t) __attribute__((ifunc("resolve")));

__attribute__((target_clones("avx2", "default"))) uint32_t cloned(uint32_t sum, uint32_t x) {
  return mix(sum, x >> 1);
}

int main(void) {
  uint32_t sum = 0, x = 1;
  for (int i = 0; i < ROUNDS; i++) {
    x = next(x);
    sum = cloned(chosen(sum, x), x);
  }
  printf("%u\n", sum);
}
