// Runs one loop on threads that thread-local storage or a segment register would not serve.
#define _GNU_SOURCE
#include "work.h"
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { STACK = 1 << 20 };

static ucontext_t fiber, back;
static volatile int yields, done;
static uint32_t total;

NOINLINE uint32_t step(uint32_t sum, uint32_t x) {
  if (yields) yields = 0, swapcontext(&fiber, &back);
  return mix(sum, x);
}

NOINLINE void work(void) {
  uint32_t sum = total, x = 1;
  for (int i = 0; i < ROUNDS; i++) sum = step(sum, x = next(x));
  total = sum;
}

static void *stack(void) {
  return mmap(NULL, STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void *resume(void *unused) { return swapcontext(&back, &fiber), unused; }

// The fiber starts on a thread whose memory is gone by the time that it goes on.
static void on_a_fiber(void) {
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = stack(), .ss_size = STACK};
  fiber.uc_link = &back;
  makecontext(&fiber, work, 0);
  yields = 1;

  pthread_attr_t attributes;
  pthread_t thread;
  void *memory = stack();
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, memory, STACK);
  if (pthread_create(&thread, &attributes, resume, NULL)) abort();
  pthread_join(thread, NULL);
  mprotect(memory, STACK, PROT_NONE);
  resume(NULL);
}

static int cloned(void *unused) { return work(), done = 1, 0; }

static void with_no_thread_pointer(void) {
  int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;
  if (clone(cloned, (char *)stack() + STACK, flags | CLONE_SETTLS, NULL, NULL, NULL) < 0) abort();
  while (!done) usleep(1000);
}

int main(void) {
  on_a_fiber();
  with_no_thread_pointer();
#ifdef __x86_64__
  const int set_gs = 0x1001;
  if (syscall(SYS_arch_prctl, set_gs, stack())) abort();
#endif
  work();
  printf("%u\n", total);
}
