/* Many threads in turn do the same work, in which each case runs once. */
#include <pthread.h>

static volatile long cells[5000];
#define CASE(n) case n: cells[n] += n; cells[n + 1] ^= n; break;

__attribute__((noinline)) void step(int round) {
  switch (round) {
    CASE(500) CASE(1000) CASE(1500) CASE(2000) CASE(2500) CASE(3000) CASE(3500) CASE(4000)
    default: cells[0]++;
  }
}

static void *work(void *unused) {
  for (int round = 0; round < 5000; round++) step(round);
  return unused;
}

int main(void) {
  for (int i = 0; i < 3000; i++) {
    pthread_t thread;
    if (pthread_create(&thread, 0, work, 0) || pthread_join(thread, 0)) return 1;
  }
}
