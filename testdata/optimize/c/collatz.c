#include "parts.h"

__attribute__((noinline)) static unsigned long step(unsigned long n) {
  if (n % 2) return 3 * n + 1;
  return n / 2;
}

unsigned collatz(unsigned n) {
  unsigned steps = 0;
  for (unsigned long value = n; value != 1; value = step(value)) steps++;
  return steps;
}
