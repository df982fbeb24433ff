/* Has every kind of counter that -fprofile-generate makes. `calls N` prints a checksum. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

unsigned (*step_for(unsigned round))(unsigned);
char from[64], to[64];

static unsigned __attribute__((noinline)) fold(unsigned sum, unsigned round, unsigned size) {
  memcpy(to, from, round % size % 5);
  return sum / (round % 40 + 1) + sum % size;
}

int main(int argc, char **argv) {
  unsigned rounds = argc > 1 ? (unsigned)atoi(argv[1]) : 1, sum = 0;
  for (unsigned round = 0; round < rounds; round++)
    sum += step_for(round)(sum) + fold(sum, round, 2 + (unsigned)argc * 3);
  printf("%u\n", sum);
  return 0;
}
