// Prints its own call stack from cold code and from hot code, which run different copies.
#include "work.h"
#include <execinfo.h>

extern char __executable_start;

NOINLINE void report(void) {
  void *frames[4];
  int count = backtrace(frames, 4);
  for (int i = 1; i < count; i++)
    printf("%#tx\n", (char *)frames[i] - 1 - &__executable_start);
}

NOINLINE uint32_t inner(uint32_t sum, uint32_t x, int round) {
  if (round % (ROUNDS / 4) == 0)
    report();
  return mix(sum, x);
}

NOINLINE uint32_t outer(uint32_t sum, uint32_t x, int round) {
  return inner(sum, x, round) + 1;
}

int main(void) {
  uint32_t sum = 0, x = 1;
  for (int i = 0; i < ROUNDS; i++)
    sum = outer(sum, x = next(x), i);
  return sum == 0;
}
