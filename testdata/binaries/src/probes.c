#include "include/clamp.h"

/* Stand-ins for the profile runtime: these binaries are read, never run. */
int __llvm_profile_runtime;
#ifdef _WIN32
__attribute__((section(".lprfc$A"))) char counters_start = 0;
#endif

int unused(int x) { return x ? 1 : 2; }

int start(int x) { return x < 0 ? 0 : clamp(x); }
