#include "work.h"
#include <sys/wait.h>
#include <unistd.h>

static NOINLINE uint32_t step(uint32_t sum, uint32_t x) { return mix(sum, x); }

static NOINLINE uint32_t spin(uint32_t x) {
  uint32_t sum = 0;
  for (int i = 0; i < ROUNDS / 2; i++)
    sum = step(sum, x = next(x));
  return sum;
}

int main(void) {
  uint32_t before = spin(1);
  int status = 0;
  pid_t child = fork();
  uint32_t after = spin(child ? 2 : 3);
  if (child)
    waitpid(child, &status, 0);
  printf("%u %u %d\n", before, after, status);
}
