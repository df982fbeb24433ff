#include <stdint.h>

extern uint64_t set_by_c_constructor;

__attribute__((constructor)) static void start(void) { set_by_c_constructor = 42; }
