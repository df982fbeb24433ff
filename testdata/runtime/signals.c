// Does what each of its arguments says, and prints after each what it sees of SIGBUS.
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile int steps, handled;
__attribute__((noinline)) void step(void) { steps++; }

static sigjmp_buf escape;
static void on_signal(int number) { handled += number == SIGBUS; }
static void on_fault(int number) { siglongjmp(escape, number); }

static void *describe(void *unused) {
  sigset_t mask, pending;
  struct sigaction bus, other;
  sigprocmask(SIG_BLOCK, NULL, &mask);
  sigpending(&pending);
  sigaction(SIGBUS, NULL, &bus);
  sigaction(SIGUSR1, NULL, &other);
  printf("blocked %d, pending %d, handled %d, default %d, ignored %d, in other's mask %d\n",
         sigismember(&mask, SIGBUS), sigismember(&pending, SIGBUS), handled,
         bus.sa_handler == SIG_DFL, bus.sa_handler == SIG_IGN, sigismember(&other.sa_mask, SIGBUS));
  fflush(stdout);
  return unused;
}

static void fault(void) {
  volatile char *empty = mmap(NULL, 1, PROT_READ, MAP_SHARED, memfd_create("", 0), 0);
  steps += *empty;
}

int main(int count, char **words) {
  sigset_t all, bus, none;
  sigfillset(&all);
  sigemptyset(&bus);
  sigemptyset(&none);
  sigaddset(&bus, SIGBUS);
  for (volatile int at = 1; at < count; at++) {
#define IS(name) (strcmp(words[at], name) == 0)
    pthread_t thread;
    int number;
    if (IS("block-all"))
      pthread_sigmask(SIG_BLOCK, &all, NULL);
    else if (IS("block"))
      sigprocmask(SIG_BLOCK, &bus, NULL);
    else if (IS("unblock"))
      sigprocmask(SIG_UNBLOCK, &bus, NULL);
    else if (IS("unblock-all"))
      sigprocmask(SIG_SETMASK, &none, NULL);
    else if (IS("ignore"))
      signal(SIGBUS, SIG_IGN);
    else if (IS("handle"))
      sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_NODEFER}, NULL);
    else if (IS("once"))
      sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESETHAND}, 0);
    else if (IS("other"))
      sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_mask = all}, NULL);
    else if (IS("raise"))
      raise(SIGBUS);
    else if (IS("send"))
      kill(getpid(), SIGBUS);
    else if (IS("wait") && sigwait(&all, &number) == 0)
      printf("got %d\n", number);
    else if (IS("thread") && pthread_create(&thread, NULL, describe, NULL) == 0)
      pthread_join(thread, NULL);
    else if (IS("fault") || (IS("recover") && signal(SIGBUS, on_fault) != SIG_ERR &&
                             !sigsetjmp(escape, 1)))
      fault();
    else if (IS("exec"))
      execv(words[at + 1], words + at + 1);
    else if (IS("empty"))
      fclose(fopen("raw", "w"));
    else if (IS("step"))
      step();
    else if (IS("kill"))
      raise(SIGKILL);
    describe(NULL);
  }
}
