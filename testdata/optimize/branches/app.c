// Each argument, as in `abort 100`, is a way for a process to live or end and its rounds of work.
// A round calls even() and odd() once each through a pointer, and takes each side of one branch.

#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static volatile long sink;

KEEP void even(void) { sink = 2; }
KEEP void odd(void) { sink = 1; }
static void (*volatile const targets[2])(void) = {even, odd};

KEEP void step(long i) {
  if (i & 1)
    sink = i;
  targets[i & 1]();
  sink = 0; // BOLT takes a tail call through an array for a switch that it cannot follow.
}

KEEP void work(long rounds) {
  for (long i = 0; i < 2 * rounds; i++)
    step(i);
}

KEEP void *in_thread(void *rounds) {
  work(*(long *)rounds);
  return 0;
}

// Only the kernel calls these. The first is shorter than a jump, and the last has a conditional
// tail call on x86-64.
KEEP void empty_handler(int number) { (void)number; }
KEEP void straight_handler(int number) { sink = number; }
KEEP void rarely(void) { sink = 3; }
KEEP __attribute__((minsize)) void choosy_handler(int number) {
  if (number == SIGUSR2)
    rarely();
}

KEEP void take_signals(int number, void (*handler)(int), long count) {
  signal(number, handler);
  for (long i = 0; i < count; i++)
    raise(number);
}

KEEP void tail_call(void (*target)(void)) { target(); }

KEEP void interrupting_handler(int number) { step(number); }

// A process that is ended at any instruction must not hold up the others.
KEEP void spin(void) {
  signal(SIGPROF, interrupting_handler);
  setitimer(ITIMER_PROF, &(struct itimerval){{0, 100}, {0, 100}}, 0);
  for (;;)
    work(100);
}

KEEP void before_fork(void) { sink = 4; }

KEEP void live(const char *how, char *count) {
  long rounds = atol(count);
  if (strstr(how, "daemon") && (setsid() < 0 || fork() != 0))
    _exit(0);
  if (strstr(how, "daemon"))
    closefrom(3);
  if (strstr(how, "nobody") && getuid() == 0 && (setgid(65534) || setuid(65534)))
    _exit(1);
  if (strstr(how, "exec") && chdir("/") == 0)
    execve("/proc/self/exe", (char *[]){"app", "kill", count, 0}, (char *[]){0});
  if (strstr(how, "exec"))
    _exit(1);

  if (!strcmp(how, "threads")) {
    pthread_t threads[4];
    rounds /= 4;
    for (int i = 0; i < 4; i++)
      pthread_create(&threads[i], 0, in_thread, &rounds);
    for (int i = 0; i < 4; i++)
      pthread_join(threads[i], 0);
  } else if (!strcmp(how, "handlers")) {
    take_signals(SIGUSR1, empty_handler, rounds);
    take_signals(SIGUSR1, straight_handler, rounds);
    take_signals(SIGUSR1, choosy_handler, rounds);
    take_signals(SIGUSR2, choosy_handler, 1);
    tail_call(targets[1]);
  } else if (!strcmp(how, "spin")) {
    signal(SIGALRM, SIG_DFL);
    ualarm(20000, 0);
    spin();
  } else {
    work(rounds);
  }

  if (!strcmp(how, "exit"))
    exit(0);
  if (!strcmp(how, "abort"))
    abort();
  if (!strcmp(how, "term"))
    raise(SIGTERM);
  if (!strcmp(how, "kill"))
    raise(SIGKILL);
  _exit(0);
}

// Runs before the program's entry point.
KEEP void early(void) { sink = 5; }
static void before_start(void) {
  early();
  sink = 6;
}
__attribute__((used, section(".preinit_array"))) static void (*const preinit)(void) = before_start;

int main(int count, char **words) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  before_fork();
  for (int i = 1; i + 1 < count; i += 2)
    if (fork() == 0)
      live(words[i], words[i + 1]);
  while (wait(0) > 0) {
  }
  return 0;
}
