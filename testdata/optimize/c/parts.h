#ifdef __cplusplus
extern "C" {
#endif
unsigned collatz(unsigned n);
unsigned mix(unsigned sum, unsigned value);
unsigned area(unsigned n);
#ifdef __cplusplus
}
#endif
