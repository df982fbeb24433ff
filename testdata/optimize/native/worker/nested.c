/* GCC compiles a function inside another, and clang does not. */
unsigned nested(unsigned number) {
#ifdef ONLY_GCC
  unsigned inner(void) { return number; }
  return inner();
#else
  return number;
#endif
}
