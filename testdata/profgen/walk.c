// Tail calls, recursion, a callback from libc, a jump table, unrolled loops, an atomic instruction
// and cold code. With tables.c, it has a local function of one name in two files.
#include <stdio.h>
#include <stdlib.h>

#define OUTLINED __attribute__((noinline))

long checksum(const int *values, int count);

static unsigned seed = 1;
static int values[48];
static _Atomic long visits;

OUTLINED static int step(int value) {
  while (value > 40) value = value % 2 ? value / 3 : value - 7;
  return value;
}

static inline int roll(int sides) {
  seed = seed * 1103515245 + 12345;
  return (seed >> 16) % sides;
}

static int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

OUTLINED long leaf(long x) {
  long sum = 0;
  for (int i = 0; i < (x & 7); i++) sum += step(roll(300));
  return sum;
}

OUTLINED long middle(long x) {
  visits++;
  return leaf(x + roll(4));
}

OUTLINED long top(long x) { return x % 5 ? middle(x) : x; }

OUTLINED long odd(int depth);
OUTLINED long even(int depth) { return depth ? odd(depth - 1) * 3 + top(depth) : leaf(5); }
long odd(int depth) { return depth ? even(depth - 1) * 5 - roll(9) : top(3); }

OUTLINED long pick(int choice, long x) {
  switch (choice) {
  case 0: return x + even(roll(7));
  case 1: return x ^ checksum(values, roll(48));
  case 2: return x - top(x);
  case 3: return x * 3 + step(roll(999));
  case 4: return x / 2 + odd(2);
  case 99: fprintf(stderr, "choice %d of %ld\n", choice, x); abort();
  default: return x;
  }
}

int main(void) {
  long sum = 0;
  for (int round = 0; round < 6; round++) {
    for (int i = 0; i < 48; i++) values[i] = roll(1000);
    qsort(values, 24, sizeof *values, compare);
    for (int i = 0; i < 60; i++) sum = pick(roll(6), sum) % 100003;
  }
  printf("%ld\n", sum);
}
