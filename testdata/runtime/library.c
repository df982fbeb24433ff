// A library for `steps.c` to open, which is called through a pointer and calls back through one.
static volatile unsigned long sink;
void library_step(void) { sink++; }
void call_back(void (*target)(void)) { target(); }
