// The boundary on which the counters start and end: the largest page that the target can have.

#pragma once

#if defined __x86_64__ || defined __i386__
#define PAGE "4096"
#else
#define PAGE "65536"
#endif
