// The second file of walk.c.

__attribute__((noinline)) static int step(int value) {

  return value & 1 ? value * 3 + 1 : value / 2;
}

long unused(long x) { return x * x + step(x); }

long checksum(const int *values, int count) {
  long sum = 0;
#pragma clang loop unroll_count(4)
  for (int i = 0; i < count; i++) sum = sum * 31 % 8191 + values[i];
  return sum + step(count);
}
