// glibc takes thread-local storage out of each thread's stack, so per-function state that is too
// large keeps a thread with a small stack from starting.
#include "work.h"
#include <pthread.h>
#include <string.h>

#define TEN(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7) F(n##8) F(n##9)
#define HUNDRED(F, n)                                                                              \
  TEN(F, n##0) TEN(F, n##1) TEN(F, n##2) TEN(F, n##3) TEN(F, n##4)                                 \
  TEN(F, n##5) TEN(F, n##6) TEN(F, n##7) TEN(F, n##8) TEN(F, n##9)
#define THOUSAND(F, n)                                                                             \
  HUNDRED(F, n##0) HUNDRED(F, n##1) HUNDRED(F, n##2) HUNDRED(F, n##3) HUNDRED(F, n##4)             \
  HUNDRED(F, n##5) HUNDRED(F, n##6) HUNDRED(F, n##7) HUNDRED(F, n##8) HUNDRED(F, n##9)
#define ALL(F) THOUSAND(F, 1) THOUSAND(F, 2) THOUSAND(F, 3)

#define DEFINE(n) uint32_t f##n(uint32_t x) { return x & 1 ? x / n : x + n; }
#define LIST(n) f##n,
ALL(DEFINE)
static uint32_t (*const functions[])(uint32_t) = {ALL(LIST)};

static void *worker(void *result) {
  uint32_t sum = 0, x = 1;
  for (int i = 0; i < ROUNDS; i++) {
    x = next(x);
    sum += functions[x % 3000](x >> 12);
  }
  *(uint32_t *)result = sum;
  return NULL;
}

int main(void) {
  pthread_attr_t attributes;
  pthread_t thread;
  uint32_t sum = 0;
  pthread_attr_init(&attributes);
  static _Alignas(4096) char stack[16 << 10];
  int error = pthread_attr_setstack(&attributes, stack, sizeof stack);
  if (error || (error = pthread_create(&thread, &attributes, worker, &sum))) {
    fprintf(stderr, "no thread: %s\n", strerror(error));
    return 1;
  }
  pthread_join(thread, NULL);
  printf("%u\n", sum);
}
