// The program of the tests of listings, which depend on its line numbers.
struct Shape {
  virtual long area() const = 0;
};
struct Square : Shape {
  long area() const override { return 4; }
};
struct Circle : Shape {
  long area() const override { return 3; }
};

volatile long sink;

__attribute__((always_inline)) static inline void churn(long n) {
#pragma clang loop unroll(disable)
  for (long i = 0; i < n; i++)
    sink = sink * 31 + sink / 7 + sink % 5 + i;
}

__attribute__((noinline)) void rare(long n) {
  sink = n;
}

__attribute__((noinline)) void unused() {
  sink = 0x5ec2e7;
}

__attribute__((noinline)) long measure(const Shape *shape, long n) {
  /* </script><img src=x onerror=alert(1)>
     is still a comment here */
  if (n % 10 == 0)
    rare(n);
  churn(sink == -1 ? 21 : 20);
  return shape->area() + 1;
}

int main(int argc, char **) {
  Square square;
  Circle circle;
  const Shape *volatile shapes[] = {&square, &square, &square, &circle};
  if (argc > 5)
    unused();
  for (long n = 0; n < 1000 * argc; n++)
    sink = measure(shapes[n % 4], n);
}
