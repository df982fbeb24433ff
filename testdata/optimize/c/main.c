/* `app ROUNDS` prints a checksum. `app ROUNDS serve` then waits to be killed, and
   `app ROUNDS serve-politely` waits for SIGTERM and exits. Both create the file `ready`. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "parts.h"

static volatile sig_atomic_t stopping;

static void stop(int signal) { stopping = signal; }

int main(int argc, char **argv) {
  unsigned rounds = argc > 1 ? (unsigned)atoi(argv[1]) : 1, sum = 0;
  for (unsigned i = 1; i <= rounds; i++) sum = mix(sum, collatz(i)) + area(i);
  printf("%u\n", sum);
  fflush(stdout);
  if (argc > 2) {
    if (strcmp(argv[2], "serve-politely") == 0) signal(SIGTERM, stop);
    fclose(fopen("ready", "w"));
    while (!stopping) usleep(10000);
  }
  return 0;
}
