// Builds expression trees and evaluates them. It has virtual calls, recursion, inlined calls on
// several levels, static functions, several blocks on one line, and cold code.
#include <stdio.h>
#include <stdlib.h>

namespace calc {

struct Node {
  virtual long eval(long x) const = 0;
};

struct Constant : Node {
  long value;
  explicit Constant(long value) : value(value) {}
  long eval(long) const override { return value; }
};

struct Variable : Node {
  long eval(long x) const override { return x; }
};

static inline long clamp(long v) { return v > 100000 ? v % 1021 : v < -100000 ? -v % 509 : v; }

static inline long mix(long v) {
  for (int i = 0; i < (v & 3); i++) v = clamp(v * 3 + i);
  return v;
}

template <char Op> struct Binary : Node {
  const Node *left, *right;
  Binary(const Node *left, const Node *right) : left(left), right(right) {}
  long eval(long x) const override {
    long a = left->eval(x), b = right->eval(x);
    return Op == '+' ? mix(a + b) : Op == '*' ? clamp(a * b) : b ? a / b : mix(a);
  }
};

static unsigned seed;
__attribute__((noinline)) static unsigned roll(unsigned sides) {
  seed = seed * 1103515245 + 12345;
  return (seed >> 16) % sides;
}

alignas(16) static char arena[1 << 20];
static size_t used;
} // namespace calc

__attribute__((noinline)) static void fail(const char *why) {
  fprintf(stderr, "%s\n", why);
  exit(1);
}

void *operator new(size_t size) {
  if (calc::used + size > sizeof calc::arena) fail("out of memory");
  calc::used += size;
  return calc::arena + calc::used - size;
}

namespace calc {
const Node *grow(int depth) {
  if (depth == 0) return roll(3) ? (Node *)new Variable : new Constant(roll(9));
  const Node *left = grow(depth - 1), *right = grow(roll(depth));
  unsigned op = roll(20);
  if (op < 15) return new Binary<'+'>(left, right);
  if (op < 19) return new Binary<'*'>(left, right);
  return new Binary<'/'>(left, right);
}

__attribute__((noinline)) long sweep(const Node *tree, int points) {
  long sum = 0;
  for (int x = 0; x < points; x++) sum += x % 7 ? tree->eval(x) : mix(tree->eval(-x));
  return sum;
}
} // namespace calc

int main(int argc, char **argv) {
  if (argc != 2) fail("usage: calc SEED");
  calc::seed = atoi(argv[1]);
  long sum = 0;
  for (int round = 0; round < 12; round++) sum += calc::sweep(calc::grow(2 + round % 3), 60);
  printf("%ld\n", sum + calc::sweep(calc::grow(0), 5));
}
