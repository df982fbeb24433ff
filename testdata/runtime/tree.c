// A random tree of processes that all run at once, and end in every way that there is.
// `tree SEED DEPTH LOG` appends to LOG how often each process called `even` and `odd`.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile unsigned long sink;
__attribute__((noinline)) void even(void) { sink += 2; }
__attribute__((noinline)) void odd(void) { sink += 1; }
void (*volatile targets[])(void) = {even, odd};

static unsigned long state;
static unsigned below(unsigned bound) {
  state = state * 6364136223846793005UL + 1442695040888963407UL;
  return (state >> 33) % bound;
}

__attribute__((noinline)) void work(const char *log) {
  unsigned calls[2] = {0, 0};
  for (unsigned left = below(200000); left > 0; left--) {
    unsigned which = below(3) == 0;
    targets[which]();
    calls[which]++;
  }
  int file = open(log, O_WRONLY | O_APPEND | O_CREAT, 0666);
  dprintf(file, "%u %u\n", calls[0], calls[1]);
  close(file);
}

int main(int count, char **words) {
  if (count != 4)
    return 2;
  state = strtoul(words[1], NULL, 10);
  int depth = atoi(words[2]), is_root = getenv("TREE_ROOT") != NULL;
  unsetenv("TREE_ROOT");
  work(words[3]);
  for (unsigned left = depth > 0 ? 3 : 0; left > 0; left--) {
    unsigned seed = below(1u << 30);
    if (fork() != 0)
      continue;
    state = seed;
    is_root = 0;
    left = --depth > 0 ? 2 + below(3) : 1;
    work(words[3]);
    if (below(4) == 0) {
      char numbers[2][24];
      snprintf(numbers[0], 24, "%u", seed + 1);
      snprintf(numbers[1], 24, "%d", depth);
      execl(words[0], words[0], numbers[0], numbers[1], words[3], (char *)NULL);
    }
  }
  work(words[3]);
  while (wait(NULL) > 0) {
  }
  switch (is_root ? 0 : below(6)) {
  case 0: return 0;
  case 1: _exit(0);
  case 2: abort();
  case 3: raise(SIGKILL); break;
  case 4: raise(SIGTERM); break;
  default: raise(SIGSEGV);
  }
}
