/* Calls `work` 10,000 times in each of twelve processes and threads, which end in every way. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile unsigned sink;

static void __attribute__((noipa)) work(void) { sink++; }

static void (*volatile task)(void) = work;

__attribute__((noipa)) static void *batch(void *unused) {
  for (int round = 0; round < 10000; round++) task();
  return unused;
}

static void worker(int kind, char *program) {
  char *arguments[] = {program, "again", NULL}, *nothing[] = {NULL};
  int drops = kind >= 3 && geteuid() == 0;
  if (drops && (kind == 4 ? chroot(".") : 0) + chdir("/") + setuid(65534) != 0) {
    /* A container may forbid these. The counts are the same. */
  }
  if (kind == 4 && fork() > 0) wait(NULL);
  batch(NULL);
  if (kind == 0) _exit(0);
  if (kind == 1) raise(SIGKILL);
  if (kind == 2) execve(program, arguments, nothing);
  exit(0);
}

int main(int argc, char **argv) {
  pthread_t threads[3];
  batch(NULL);
  if (argc > 1) return 0;
  for (int kind = 0; kind < 5; kind++)
    if (fork() == 0) worker(kind, argv[0]);
  for (int index = 0; index < 3; index++) pthread_create(&threads[index], NULL, batch, NULL);
  for (int index = 0; index < 3; index++) pthread_join(threads[index], NULL);
  while (wait(NULL) > 0) continue;
  batch(NULL);
  return 0;
}
