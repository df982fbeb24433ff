// Deterministic work with uneven branches, long enough for sampling to start.
#ifndef WORK_H
#define WORK_H

#include <stdint.h>
#include <stdio.h>

#ifndef ROUNDS
#define ROUNDS 2000000
#endif
#define NOINLINE __attribute__((noinline))

static inline uint32_t next(uint32_t x) {
  x ^= x << 13;
  x ^= x >> 17;
  return x ^ x << 5;
}

static inline uint32_t mix(uint32_t sum, uint32_t x) {
  if (x % 5 == 0)
    return sum * 3 + x;
  if (x & 64)
    return sum ^ x >> 3;
  return sum + 7;
}

#endif
