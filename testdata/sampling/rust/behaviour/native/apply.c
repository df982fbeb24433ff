#include <stdint.h>

uint64_t set_by_c_constructor;

uint64_t apply(uint64_t (*step)(uint64_t), uint64_t n) { return step(n) + 1; }
