// The last object of an instrumented link. It ends the counters on a page boundary, and names
// the link, so that pgokit can tell which programs and libraries a training run has used.

#include "page.h"

#ifndef LINK
#define LINK ""
#endif

#ifdef __APPLE__
#define SECTION "__DATA,pgokgcc"
#else
#define SECTION "pgokgcc"
#endif

#ifdef __ELF__
#pragma GCC visibility push(hidden)
#endif

__attribute__((section(SECTION), used)) const char pgokit_gcov_link[64] = LINK;

#ifdef __linux__
__asm__(".pushsection pgokit_gcov,\"aw\",%nobits\n"
        ".balign " PAGE "\n"
        ".globl pgokit_gcov_end\n"
        ".hidden pgokit_gcov_end\n"
        "pgokit_gcov_end: .zero 8\n"
        ".popsection\n");
#endif
