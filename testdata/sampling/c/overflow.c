// With an argument, reads past its buffer once the loop is hot.
#include "work.h"
#include <stdlib.h>

NOINLINE uint32_t look_up(uint32_t *items, uint32_t at, uint32_t x) { return mix(items[at], x); }

int main(int argc, char **argv) {
  uint32_t *items = calloc(8, sizeof *items), sum = 0, x = 1;
  for (int i = 0; i < ROUNDS; i++) {
    x = next(x);
    items[i % 8] = sum += look_up(items, argc > 1 && i == ROUNDS - 1 ? 8 : x % 8, x);
  }
  free(items);
  printf("%u\n", sum);
}
