// One thread, whose hot code runs all over a megabyte of stack.
#include "work.h"

NOINLINE uint32_t step(uint32_t sum, uint32_t x);

NOINLINE uint32_t descend(int depth, uint32_t sum) {
  volatile char frame[1000];
  frame[0] = depth;
  for (int i = 0; i < ROUNDS / 1000; i++) sum = step(sum, next(sum + i));
  return (depth ? descend(depth - 1, sum) : sum) + frame[0];
}

int main(void) { printf("%u\n", descend(1000, 1)); }
