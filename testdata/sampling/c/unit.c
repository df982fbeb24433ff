// Compiled several times, with a different UNIT. Each copy keeps thread-local state of its own.
#include "work.h"

static _Thread_local uint32_t calls;

static NOINLINE uint32_t inner(uint32_t sum, uint32_t x) { return mix(sum, x) + calls++; }

uint32_t UNIT(uint32_t sum, uint32_t x) {
  for (uint32_t i = x % 3; i > 0; i--)
    sum = inner(sum, x = next(x));
  return sum;
}
