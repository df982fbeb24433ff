// With PROGRAM, a program that handles or blocks SIGBUS, and whose profile is emptied. With SETTER,
// the function that sets that up, which may be in a library.
#define _POSIX_C_SOURCE 200809L
#if __STDC_VERSION__ > 199901L
#define _DEFAULT_SOURCE
#endif
#include <signal.h>
#include <stdio.h>
#include <string.h>

// Returns whether `handler` now handles the signal.
int set_up(const char *way, void (*handler)(int));

#ifdef SETTER
int set_up(const char *way, void (*handler)(int)) {
  struct sigaction action = {.sa_handler = handler}, now;
  sigfillset(&action.sa_mask);
  if (strcmp(way, "sigaction") == 0)
    sigaction(SIGBUS, &action, NULL);
  else if (strcmp(way, "signal") == 0)
    signal(SIGBUS, handler);
  else if (strcmp(way, "sigprocmask") == 0)
    sigprocmask(SIG_BLOCK, &action.sa_mask, NULL);
  else
    pthread_sigmask(SIG_SETMASK, &action.sa_mask, NULL);
  return sigaction(SIGBUS, NULL, &now) == 0 && now.sa_handler == handler;
}
#endif

#ifdef PROGRAM
static volatile int steps, signals;
__attribute__((noinline)) void step(void) { steps++; }
static void on_signal(int number) { signals += number == SIGBUS; }

int main(int count, char **words) {
  int is_handled = set_up(words[count - 1], on_signal);
  step();
  fclose(fopen("raw", "w"));
  for (int left = 20; left > 0; left--)
    step();
  if (is_handled)
    raise(SIGBUS);
  return signals != !strstr(words[count - 1], "mask");
}
#endif
