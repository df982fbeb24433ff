// Every kind of counter: edges, selects, indirect calls and the sizes of copies.
#include "work.h"
#include <string.h>

static NOINLINE uint32_t twice(uint32_t x) { return x * 2; }
static NOINLINE uint32_t halved(uint32_t x) { return x & 8 ? x / 2 : x; }
static NOINLINE uint32_t mixed(uint32_t x) { return mix(x, next(x)); }
uint32_t (*operations[])(uint32_t) = {twice, twice, halved, mixed};

char from[1024], to[1024];
const uint32_t sizes[] = {0, 1, 8, 8, 9, 16, 17, 100, 512, 513, 1000};

NOINLINE void copy(uint32_t size) { memcpy(to, from, size); }

int main(void) {
  uint32_t sum = 0, x = 1;
  for (int i = 0; i < ROUNDS; i++) {
    x = next(x);
    sum += operations[x % 4](x);
    from[0] = sum;
    if (x % 3)
      copy(sizes[x % 11]);
    sum += to[0];
  }
  printf("%u\n", sum);
}
