// Two threads run one loop. With SAME_SLOT, their stacks are 4 GiB apart, so they cannot be told
// apart. With TABLE, they go on until that table of lanes shows that one has moved.
#include "work.h"
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef SAME_SLOT
#define APART (1UL << 32)
#else
#define APART (1UL << 23)
#endif
enum { STACK = 1 << 20, SLOTS = 1024 };

NOINLINE uint32_t step(uint32_t sum, uint32_t x) { return mix(sum, x); }

__attribute__((no_profile_instrument_function)) NOINLINE static int is_done(void) {
#ifdef TABLE
  extern volatile long TABLE[SLOTS];
  for (int slot = 0; slot < SLOTS; slot++)
    if (TABLE[slot]) return 1;
  return 0;
#else
  return 1;
#endif
}

static void *worker(void *result) {
  uint32_t sum = 0, x = 1;
  do {
    for (int i = 0; i < ROUNDS; i++) sum = step(sum, x = next(x));
  } while (!is_done());
  *(uint32_t *)result = sum;
  return NULL;
}

int main(void) {
  alarm(300);
  char *memory = mmap(NULL, APART + STACK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  pthread_t threads[2];
  uint32_t sums[2];
  for (int i = 0; i < 2; i++) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    mprotect(memory + i * APART, STACK, PROT_READ | PROT_WRITE);
    pthread_attr_setstack(&attributes, memory + i * APART, STACK);
    if (pthread_create(&threads[i], &attributes, worker, &sums[i])) abort();
  }
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
  printf("%u %u\n", sums[0], sums[1]);
}
