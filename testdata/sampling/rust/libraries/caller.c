#include <inttypes.h>
#include <stdio.h>

uint64_t total(void);

int main(void) { printf("%" PRIu64 "\n", total()); }
