#include "work.h"
#include <pthread.h>

static NOINLINE uint32_t step(uint32_t sum, uint32_t x) { return mix(sum, x); }

static void *worker(void *seed) {
  uint32_t sum = 0, x = (uintptr_t)seed;
  for (int i = 0; i < ROUNDS / 2; i++)
    sum = step(sum, x = next(x));
  return (void *)(uintptr_t)sum;
}

int main(void) {
  pthread_t threads[4];
  for (uintptr_t i = 0; i < 4; i++)
    if (pthread_create(&threads[i], NULL, worker, (void *)(i + 1)))
      return 1;
  for (int i = 0; i < 4; i++) {
    void *sum;
    pthread_join(threads[i], &sum);
    printf("%p\n", sum);
  }
}
