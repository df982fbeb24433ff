unsigned nested(unsigned);

__attribute__((noinline)) static unsigned step(unsigned sum, unsigned round) {
  return sum * 31 + round;
}

unsigned work(unsigned rounds) {
  unsigned sum = nested(1);
  while (rounds--) sum = step(sum, rounds);
  return sum;
}
