/* In a static program, the C library calls this memcpy to set up thread-local storage. */
#include <stddef.h>

#include "work.h"

void *memcpy(void *to, const void *from, size_t size) {
  for (size_t i = 0; i < size; i++) ((volatile char *)to)[i] = ((const char *)from)[i];
  return to;
}

NOINLINE static uint32_t step(uint32_t sum, uint32_t x) { return mix(sum, x); }

int main(void) {
  uint32_t sum = 0, x = 1;
  for (int i = 0; i < ROUNDS; i++) sum = step(sum, x = next(x));
  printf("%u\n", sum);
}
