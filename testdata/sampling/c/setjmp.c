#include "work.h"
#include <setjmp.h>

static jmp_buf escape;

NOINLINE uint32_t risky(uint32_t sum, uint32_t x) {
  if (x % 7 == 0)
    longjmp(escape, 1 + x % 2);
  return mix(sum, x);
}

NOINLINE uint32_t guarded(uint32_t sum, uint32_t x) {
  volatile uint32_t progress = sum;
  switch (setjmp(escape)) {
  case 0:
    progress = risky(progress, x);
    return risky(progress, next(x));
  case 1:
    return progress + 1;
  default:
    return progress * 5;
  }
}

int main(void) {
  uint32_t sum = 0, x = 1;
  for (int i = 0; i < ROUNDS; i++)
    sum = guarded(sum, x = next(x));
  printf("%u\n", sum);
}
