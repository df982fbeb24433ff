/* Prints the sum of a formula for x = 1 to N. */
#include <stdio.h>
#include <stdlib.h>

#include "calc.h"

int main(int argc, char **argv) {
  if (argc != 3) {
    fputs("usage: calc FORMULA N\n", stderr);
    return 1;
  }
  printf("%lu\n", calc_sum(argv[1], strtoul(argv[2], NULL, 10)));
  return 0;
}
