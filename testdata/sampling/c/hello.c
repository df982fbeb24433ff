#include "work.h"

NOINLINE uint32_t step(uint32_t sum, uint32_t x) { return mix(sum, x); }

int main(void) {
  uint32_t sum = 0, x = 1;
  for (int i = 0; i < ROUNDS; i++)
    sum = step(sum, x = next(x));
  printf("%u\n", sum);
}
