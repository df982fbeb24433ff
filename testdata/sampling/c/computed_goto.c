// Interpreters that dispatch through a table, through offsets, and through addresses stored in
// the program, which outlive the call that took them.
#include "work.h"

enum { LENGTH = 61 };
static unsigned char code[LENGTH + 1];

#define OPERATIONS                                                                                 \
  add:   sum += 3; DISPATCH;                                                                       \
  blend: sum = mix(sum, x = next(x)); DISPATCH;                                                    \
  shift: sum = sum << 1 | sum >> 31; DISPATCH;                                                     \
  again: if (--rounds == 0) return sum; pc = 0; DISPATCH

static NOINLINE uint32_t by_table(uint32_t x, int rounds) {
  static void *const table[] = {&&add, &&blend, &&shift, &&again};
  uint32_t sum = 0, pc = 0;
#define DISPATCH goto *table[code[pc++]]
  DISPATCH;
  OPERATIONS;
#undef DISPATCH
}

static NOINLINE uint32_t by_offset(uint32_t x, int rounds) {
  static const int offsets[] = {0, &&blend - &&add, &&shift - &&add, &&again - &&add};
  uint32_t sum = 0, pc = 0;
#define DISPATCH goto *(&&add + offsets[code[pc++]])
  DISPATCH;
  OPERATIONS;
#undef DISPATCH
}

static NOINLINE uint32_t threaded(void **program, uint32_t x, int rounds) {
  uint32_t sum = 0, pc = 0;
  if (rounds == 0) {
    void *labels[] = {&&add, &&blend, &&shift, &&again};
    for (int i = 0; i <= LENGTH; i++)
      program[i] = labels[code[i]];
    return 0;
  }
#define DISPATCH goto *program[pc++]
  DISPATCH;
  OPERATIONS;
}

int main(void) {
  void *program[LENGTH + 1];
  uint32_t sums[3] = {0}, x = 1;
  for (int i = 0; i < LENGTH; i++)
    code[i] = (x = next(x)) % 3;
  code[LENGTH] = 3;
  threaded(program, 0, 0);
  for (int i = 0; i < ROUNDS / 100; i++) {
    x = next(x);
    // With a fixed length, bursts would fall in step with the three interpreters.
    int rounds = 1 + x % 8;
    sums[0] += by_table(x, rounds);
    sums[1] += by_offset(x, rounds);
    sums[2] += threaded(program, x, rounds);
  }
  printf("%u %u %u\n", sums[0], sums[1], sums[2]);
  return sums[0] != sums[1] || sums[0] != sums[2];
}
